"""Which checks and measurements a build makes, so that it is thorough and still takes seconds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Literal

from treegen.chips import HOST, SIMULATED
from treegen.driver.generating import require_trusted
from treegen.driver.integer_inputs import integer_savings
from treegen.driver.log import Log
from treegen.driver.result import Build
from treegen.emit import Code
from treegen.errors import CheckError
from treegen.targets import LANGUAGES, Language
from treegen.verification import Report, check_jobs, costs_of

Extent = Literal["none", "host", "usual", "all"]

_LARGE = 256 * 1024
"""Bytes of flash above which a model is slow to compile, and fits few chips."""
_ROOMY_CHIP = "cortex-m4f"


class FailedBuild(CheckError):
    """Carries what was found out up to the failure."""

    def __init__(self, cause: str, result: Build) -> None:
        super().__init__(f"{cause}\n\nNothing was written, and any earlier output is as it was.")
        self.result = result


def check_and_measure(result: Build, extent: Extent, asked: Sequence[Language] | None, log: Log) -> Build:
    """Check the code against its source, and then measure it. `asked` are the languages named by the user."""
    on_chips = [] if extent in ("none", "host") else _chip_jobs(result.codes, extent, log)
    if extent != "none":
        jobs = [*product(result.codes, [HOST]), *on_chips]
        report = check_jobs(jobs, result.opened.source, result.opened.data, log.progress)
        result = replace(result, checks=report.checks)
        if not asked:
            result = _without_unfit_languages(result, log)
    try:
        _require_sound(result)
        passed = {
            check.language for check in result.checks if check.status == "passed" and check.target != HOST
        }
        require_trusted([code for code in result.codes if code.language not in passed], result.opened, log)
    except CheckError as error:
        raise FailedBuild(str(error), replace(result, notes=tuple(log.notes))) from error

    first, rows = result.codes[0], result.rows
    measurable = set(SIMULATED) - {check.target for check in result.checks if check.too_large}
    jobs = [(code, chip) for code, chip in on_chips if code is first and chip in measurable]
    result = replace(result, costs=tuple(costs_of(jobs, rows, log.progress, result.opened.data)))
    is_fixed = result.model.budget or result.model.stream or first.plan.flash > _LARGE
    if rows is None or not result.chief_cost or is_fixed:
        return result
    return replace(result, integer_savings=integer_savings(first, rows, result.chief_cost, log.progress))


def _chip_jobs(codes: Sequence[Code], extent: Extent, log: Log) -> list[tuple[Code, str]]:
    """All code for a named chip runs on it. With none named, C stands for the rest."""
    first = codes[0]
    if first.plan.options.chip != "generic":
        return list(product(codes, [first.plan.options.chip]))
    if extent == "all":
        return list(product(codes, SIMULATED))
    if not first.backend.is_header:
        log.note('Rust runs only on the host, unless you name a `chip` or pass `checks="all"`.')
        return []
    if first.plan.flash > _LARGE:
        size = (
            f"At an estimated {first.plan.flash // 1024:,} KB, the model fits no AVR and is slow to compile"
        )
        log.note(f'{size}, so one chip was tried. `checks="all"` tries each.')
        return [(first, _ROOMY_CHIP)]
    return list(product([first], SIMULATED))


def _without_unfit_languages(result: Build, log: Log) -> Build:
    """Leave out a language that nobody asked for, if it alone is too large for the chip."""
    unfit = {check.language for check in result.unfit} - {result.codes[0].language}
    for code in result.codes:
        if code.language in unfit:
            log.note(f"{code.filename} is left out, since it is too large for {code.plan.options.chip}.")
    return replace(
        result,
        codes=tuple(code for code in result.codes if code.language not in unfit),
        checks=tuple(check for check in result.checks if check.language not in unfit),
    )


def _require_sound(result: Build) -> None:
    Report(result.checks).require(optional=LANGUAGES)
    if unfit := result.unfit:
        smaller = "" if result.codes[0].plan.options.optimize == "size" else '`optimize="size"`, or '
        raise CheckError(
            f"The model does not fit {unfit[0].target}. {unfit[0].reason} Try {smaller}a `flash` budget."
        )
