"""Which code a model gets: by default, only what keeps to its budget and can be trusted on the chip."""

from collections.abc import Sequence

from treegen.driver.arguments import CodeOptions
from treegen.driver.log import Log
from treegen.driver.sources import Opened
from treegen.emit import BACKENDS, Backend, Code, generate_all
from treegen.errors import CheckError
from treegen.model import Budget, Model
from treegen.targets import LANGUAGES, Language, Options


def generate_code(opened: Opened, asked: CodeOptions, usual: Sequence[Language], log: Log) -> list[Code]:
    """Generate the languages that were asked for, or else those of `usual` that are suitable."""
    log.progress("Generating")
    model, rows = opened.model, opened.rows
    options = model.options(asked.chip, asked.optimize, asked.layout, asked.inputs)
    languages = [each for each in LANGUAGES if each in (asked.lang or usual)]
    for language in [] if asked.lang else languages[1:]:
        if reason := _against(BACKENDS[language], model, options):
            log.note(
                f"{BACKENDS[language].title} is left out, since {reason}. For it, pass `lang={language!r}`."
            )
            languages.remove(language)
    if budget := model.budget:
        is_same = (options.optimize, options.layout) == (budget.options.optimize, budget.options.layout)
        is_smaller = asked.optimize == "size" and not (asked.layout or budget.cycles or budget.ram)
        if not (is_same or is_smaller):
            log.note(f"These options take the place of the model's budget of {budget.flash:,} bytes.")
        else:
            rows = None  # tuning for rows changes the size
            if not (asked.optimize or asked.layout):
                options = _within_budget(opened, options, languages, log)
    return generate_all(model, asked.name, languages, options, rows)


def require_trusted(codes: Sequence[Code], opened: Opened, log: Log) -> None:
    """rustc has miscompiled ensembles and streams for AVR, so they are written only once they pass there."""
    if risky := [code for code in codes if _is_miscompiled(code.backend, code.plan.model, code.plan.options)]:
        from treegen.verification import check

        try:
            check(risky, [risky[0].plan.options.chip], opened.source, opened.data, log.progress).require()
        except CheckError as error:
            raise CheckError(
                f"{error}\n\nSuch Rust for AVR is written only once it has passed there. Use C instead."
            ) from error


def _is_miscompiled(backend: Backend, model: Model, options: Options) -> bool:
    return not backend.is_header and options.traits.is_8_bit and bool(model.trees[1:] or model.stream)


def _against(backend: Backend, model: Model, options: Options) -> str:
    if _is_miscompiled(backend, model, options):
        return "rustc has miscompiled such code for AVR"
    if not backend.supports(options):
        return "it would keep this layout's tables in an AVR's RAM"
    if model.budget and backend.name not in model.budget.languages:
        return "the budget was measured without it"
    return ""


def _within_budget(opened: Opened, options: Options, languages: Sequence[Language], log: Log) -> Options:
    """On another chip or in another language than was measured, find code that still fits."""
    budget = opened.model.budget
    assert budget
    if options == budget.options and set(languages) <= set(budget.languages):
        return options
    from treegen.budget import budget_that_fits

    limits = Budget(
        budget.flash, options.chip, budget.ram, budget.cycles, inputs=options.inputs, languages=languages
    )
    try:
        limits, notes = budget_that_fits(opened.model, limits, opened.rows)
    except CheckError as error:
        raise CheckError(f'{error} To set the budget aside, pass `optimize="size"`.') from error
    log.note(*notes)
    return limits.options
