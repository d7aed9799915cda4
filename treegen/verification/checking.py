"""Running generated code on targets, and judging what it answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from treegen import chips
from treegen.chips import HOST, Answers, CannotRun, ProgramError, Target
from treegen.emit import Code
from treegen.verification.cases import ROWS_A_WINDOW, Cases, make_cases
from treegen.verification.comparison import Comparison, compare, compare_bits, describe_row
from treegen.verification.report import Check, Report

Progress = Callable[[str], None]

_LEAST_SIMULATED_ROWS, _MOST_SIMULATED_ROWS = 100, 100_000
_SIMULATED_CYCLES = 200_000_000  # a few seconds, in either simulator
_CYCLES_A_STEP = {"unicorn": 15, "simavr": 60}  # to pass a split, add a score or load a feature


@dataclass(frozen=True)
class _Run:
    check: Check
    cases: Cases
    answers: Answers = field(default_factory=Answers)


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
    if program := code.plan.stream:
        stream = program.stream
        each_sample = program.price.cycles / stream.hop + 10 * len(stream.channels)
        cycles += int(
            each_sample * _CYCLES_A_STEP[target.facts.simulator] * stream.window / ROWS_A_WINDOW / 4
        )
    return cases.sample(
        min(max(int(_SIMULATED_CYCLES / cycles), _LEAST_SIMULATED_ROWS), _MOST_SIMULATED_ROWS)
    )


def _run(code: Code, target: Target, cases: Cases) -> _Run:
    unrun = Check(code.language, target.chip, "not run")
    records, places = cases.packed(code)
    try:
        if target.chip != HOST and not target.facts.simulator:
            chips.compile_only(code, target)
            reason = f"It was not run, since treegen has no simulator for {target.facts.title}."
            return _Run(replace(unrun, status="compiled", reason=reason), cases)
        answers = chips.run(code, records, target).at(places)
    except CannotRun as error:
        too_large = isinstance(error, chips.TooLarge)
        return _Run(replace(unrun, reason=error.reason, install=error.install, too_large=too_large), cases)
    except ProgramError as error:
        shown = () if error.row is None else (describe_row(cases, int((places[:-1] < error.row).sum())),)
        return _Run(replace(unrun, status="failed", reason=str(error), mismatches=shown), cases)
    return _Run(judge(code, target.chip, cases, answers), cases, answers)


def _matched(run: _Run, widest: _Run) -> Check:
    if run.check.status != "passed":
        return run.check
    # A smaller sample is part of a larger one, so the widest run has every one of these rows.
    places = np.searchsorted(widest.cases.numbers, run.cases.numbers)
    theirs = widest.answers.at(places)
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
