"""Running generated code on targets, and judging what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from treegen import chips
from treegen.chips import HOST, Answers, CannotRun, ProgramError, Target
from treegen.emit import BACKENDS, Code, generate_all
from treegen.importers import FittedOn, import_source, without_rows
from treegen.layouts import Options
from treegen.model import Model
from treegen.targets import LANGUAGES, ChipName, Goal, InputForm, Language, LayoutName
from treegen.verification.cases import Cases, make_cases
from treegen.verification.comparison import Comparison, compare, compare_bits, describe_row
from treegen.verification.report import Check, Report

Progress = Callable[[str], None]

OPTIONAL_LANGUAGES = tuple(name for name in LANGUAGES if not BACKENDS[name].is_header)
"""Those that need a toolchain of their own, and may go unchecked unless they were asked for."""

_LEAST_SIMULATED_ROWS, _MOST_SIMULATED_ROWS = 100, 100_000
_SIMULATED_CYCLES = 200_000_000  # a few seconds, in either simulator
_CYCLES_A_STEP = {"unicorn": 15, "simavr": 60}  # to pass a split, add a score or load a feature


@dataclass(frozen=True)
class _Run:
    check: Check
    cases: Cases
    answers: Answers = field(default_factory=Answers)


def verify(
    source: Any,
    data: Any = None,
    chip: ChipName | None = None,
    language: Language | None = None,
    optimize: Goal | None = None,
    layout: LayoutName | None = None,
    *,
    inputs: InputForm | None = None,
    fitted_on: FittedOn | None = None,
    exported_with: Any = None,
) -> Report:
    """Generate code as `export` does, run it on a simulator or the host, and compare it with the source.

    The code must answer `data` rightly whether or not `export` was given those rows. `exported_with` says
    which rows it was given, and then only that code is checked.

    Raises CheckError on a mismatch, or if the check could not run. With no `language`, all three are
    checked, and only Rust may go unchecked for want of a toolchain; the report then says so.
    """
    known = data if exported_with is None else exported_with
    informed = import_source(source, known, fitted_on)
    exported = without_rows(source, informed, data, fitted_on) if exported_with is None else informed
    options = exported.model.options(chip, optimize, layout, inputs)
    codes = generate_each(exported.model, options, language, known if exported is informed else None)
    report = check(codes, targets_for(options.chip), exported, data)
    if exported is not informed:
        report = report.advising(
            "This is the code that `export` writes with no `data`. Give it these rows, and it follows them; "
            "then pass them here as `exported_with` too."
        )
    return report.require(optional=() if language else OPTIONAL_LANGUAGES)


def generate_each(
    model: Model, options: Options, languages: Language | Sequence[Language] | None, data: Any = None
) -> list[Code]:
    """Generate in these languages, or with None in all that can have the chosen layout on the chosen chip."""
    rows = None if data is None else model.encode(data)
    languages = languages or languages_for(options)
    names = [languages] if isinstance(languages, str) else dict.fromkeys(languages)
    return generate_all(model, "model", names, options, rows)


def languages_for(options: Options) -> list[Language]:
    """Leave out Rust where a layout is forced whose tables it would keep in an AVR's RAM."""
    return [name for name in LANGUAGES if BACKENDS[name].supports(options)]


def targets_for(chip: str) -> list[str]:
    """Say where code for a chip is checked. With no simulator, it is compiled for it and run on the host."""
    target = Target(chip)
    return [target.chip] if target.facts.simulator or target.chip == HOST else [HOST, chip]


def check(
    codes: Sequence[Code],
    targets: Sequence[Target | str],
    source: Any = None,
    data: Any = None,
    progress: Progress | None = None,
) -> Report:
    """Run each Code, all of one model, on each target. What fails or cannot run is reported, not raised."""
    return check_jobs([(code, target) for target in targets for code in codes], source, data, progress)


def check_jobs(
    jobs: Sequence[tuple[Code, Target | str]],
    source: Any = None,
    data: Any = None,
    progress: Progress | None = None,
) -> Report:
    """Do as `check` does, for chosen pairs of a Code and a target."""
    plan = min((code.plan for code, _ in jobs), key=lambda plan: plan.inputs.is_array)
    plans = [code.plan for code, _ in jobs if code.plan.model.features == plan.model.features]
    everything = make_cases(plan.model, source, data, plans=plans)

    def attempt(job: tuple[Code, Target | str]) -> _Run:
        code, target = job[0], chips.as_target(job[1])
        if progress:
            progress(f"Checking {code.backend.title} on {target.chip}")
        return _run(code, target, _affordable(everything, code, target))

    runs = chips.in_parallel(attempt, jobs)
    # The others must match, bit for bit, the run that passed on the most rows.
    widest = max(runs, key=lambda run: len(run.cases.rows) * (run.check.status == "passed"))
    return Report(tuple(_matched(run, widest) for run in runs))


def judge(code: Code, target: str, cases: Cases, answers: Answers) -> Check:
    """Turn the answers that a program gave to `cases`, wherever it ran, into a Check."""
    result = Check(code.language, target, "passed", cases.data_count, cases.edge_count, cases.is_sample)
    comparison = compare(cases, answers, result.title)
    return _failed_by(replace(result, near_ties=comparison.near_ties), comparison, "Python")


def _affordable(cases: Cases, code: Code, target: Target) -> Cases:
    if not target.facts.simulator:
        return cases
    model = cases.model
    steps = sum(tree.mean_depth + len(tree.leaves[0].values) for tree in model.trees) + len(model.features)
    # The estimate is for `predict` alone, which may stop early; the probabilities or the rule follow it.
    cycles = 2 * code.plan.cycles + steps * _CYCLES_A_STEP[target.facts.simulator]
    return cases.sample(
        min(max(int(_SIMULATED_CYCLES / cycles), _LEAST_SIMULATED_ROWS), _MOST_SIMULATED_ROWS)
    )


def _run(code: Code, target: Target, cases: Cases) -> _Run:
    unrun = Check(code.language, target.chip, "not run")
    try:
        if target.chip != HOST and not target.facts.simulator:
            chips.compile_only(code, target)
            reason = f"It was not run, since treegen has no simulator for {target.facts.title}."
            return _Run(replace(unrun, status="compiled", reason=reason), cases)
        answers = chips.run(code, cases.rows, target)
    except CannotRun as error:
        too_large = isinstance(error, chips.TooLarge)
        return _Run(replace(unrun, reason=error.reason, install=error.install, too_large=too_large), cases)
    except ProgramError as error:
        shown = () if error.row is None else (describe_row(cases, min(error.row, len(cases.rows) - 1)),)
        return _Run(replace(unrun, status="failed", reason=str(error), mismatches=shown), cases)
    return _Run(judge(code, target.chip, cases, answers), cases, answers)


def _matched(run: _Run, widest: _Run) -> Check:
    if run.check.status != "passed":
        return run.check
    # A smaller sample is part of a larger one, so the widest run has every one of these rows.
    places = np.searchsorted(widest.cases.numbers, run.cases.numbers)
    theirs = Answers(*(None if part is None else part[places] for part in vars(widest.answers).values()))
    comparison = compare_bits(run.cases, (widest.check.title, theirs), (run.check.title, run.answers))
    return _failed_by(run.check, comparison, widest.check.title)


def _failed_by(result: Check, comparison: Comparison, other: str) -> Check:
    if not comparison.mismatch_count:
        return result
    total = result.data_rows + result.edge_rows
    return replace(
        result,
        status="failed",
        mismatch_count=comparison.mismatch_count,
        mismatches=comparison.mismatches,
        reason=f"It differs from {other} on {comparison.mismatch_count:,} of {total:,} rows.",
    )
