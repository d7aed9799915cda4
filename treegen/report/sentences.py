"""Sentences that the terminal and the page both use."""

import math
import shlex
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from treegen.chips import CHIP_FACTS
from treegen.driver.arguments import with_flags
from treegen.driver.integer_inputs import IntegerSavings
from treegen.driver.result import Build
from treegen.emit import BACKENDS
from treegen.explain import Rule, weighting
from treegen.model import Model
from treegen.model.wording import counted, printable
from treegen.report.drawing import DrawnNode
from treegen.targets import TRAITS
from treegen.train import AnomalyScores, ClassificationScores, Evaluation
from treegen.verification import Check
from treegen.verification.measuring import MeasuredCost

if TYPE_CHECKING:
    from treegen.budget import Fit
    from treegen.deploy import Board

COST_HEADINGS = "flash B", "RAM B", "mean", "worst seen", "bound", ""
_USUAL_MEGAHERTZ = 16


def listed(names: Sequence[object], most: int = 6) -> str:
    words = [printable(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float | None) -> str:
    """Only all of something is 100%."""
    return "-" if share is None else "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def chip_title(target: str) -> str:
    return CHIP_FACTS[target].title


def title(model: Model) -> str:
    starts_with_name = "-" in model.source.partition(" ")[0]
    kind = model.source if starts_with_name else model.source[:1].upper() + model.source[1:]
    return printable(kind) + (f" for {printable(model.target)}" if model.target else "")


def shape(model: Model) -> str:
    trees = [counted(len(model.trees), "tree")] if len(model.trees) > 1 else []
    reads = f"reads {len(model.used_features):,} of {counted(len(model.features), 'feature')}"
    if model.stream:
        reads = f"on {counted(len(model.features), 'feature')} of a window"
    return ", ".join([*trees, counted(model.leaf_count, "leaf", "leaves"), f"depth {model.depth}", reads])


def score(evaluation: Evaluation) -> tuple[str, str, str]:
    """Return the chief measure's name, its figure, and any lesser figures."""
    if isinstance(evaluation, ClassificationScores):
        return "Accuracy", percent(evaluation.accuracy), f"balanced {percent(evaluation.balanced_accuracy)}"
    if isinstance(evaluation, AnomalyScores):
        return "Flagged", percent(evaluation.flagged), ""
    explained = "" if evaluation.r2 is None else f", R2 {evaluation.r2:.3f}"
    return "RMS error", f"{evaluation.rmse:.4g}", f"mean error {evaluation.mae:.4g}{explained}"


def method(evaluation: Evaluation, fitted_on: str) -> str:
    if not fitted_on:
        return "The model was trained elsewhere, so the score is fair only if it never saw these rows."
    return f"Held out: {evaluation.method}. The model itself was fitted on {fitted_on}."


def scored_row(build: Build) -> str:
    """Only training knows that a row was held out."""
    return f"{'held-out' if build.fitted_on else 'test'} {'window' if build.model.stream else 'row'}"


def remarks(build: Build) -> list[str]:
    """Return what must be read beside the score."""
    lines = [*(build.evaluation.caveats if build.evaluation else ()), weighting(build.model)]
    if build.window_advice:
        files = shlex.join(map(str, build.inputs)) if len(build.inputs) in range(1, 5) else "DATA"
        lines.append(
            "These rows look like raw samples, and this model classifies one sample at a time. To learn from "
            f"stretches of the signal, run: treegen build {files} --window {build.window_advice}"
        )
    return [with_flags(line) for line in lines if line]


def stream(build: Build) -> list[str]:
    """Say how samples become answers, and what the functions beside `predict` were measured to do."""
    if not (own := build.model.stream):
        return []

    def span(samples: int) -> str:
        return counted(samples, "sample") + (f" ({samples / own.rate:.3g} s)" if own.rate else "")

    rate = f" at {own.rate:g} Hz" if own.rate else ""
    lines = [
        f"Each answer is for {span(own.window)} of {counted(len(own.channels), 'channel')}{rate}, "
        f"and one comes every {span(own.hop)}."
    ]
    if own.trigger:
        lines.append(
            "The recordings are bursts, so a trigger waits for one to start, and gives no answer at rest."
        )
    if build.familiar is not None:
        lines.append(f"{percent(build.familiar)} of held-out windows pass the check of resemblance.")
    if steady := build.debouncing:
        lines.append(
            f"Debouncing over {steady.patience} takes accuracy from {percent(steady.plain_accuracy)} "
            f"to {percent(steady.accuracy)}, and delays a change by {span(steady.delay)}."
        )
    return lines


def measured(build: Build) -> str:
    return "all the work from one answer to the next" if build.model.stream else "predict"


def load(build: Build) -> str:
    """Say what a stream asks of the chip: in an interrupt handler, and in all."""
    cost = build.chief_cost
    if not (cost and cost.sample_bound):
        return _share(build)
    most = f"{cost.sample_bound:,} {cost.unit} on {chip_title(cost.target)}"
    return f"No one sample takes over {most}, its answer included. {_share(build)}".strip()


def _share(build: Build) -> str:
    """Waits for flash can only add to it."""
    own, cost, board = build.model.stream, build.chief_cost, build.board
    if not (own and own.rate and cost and cost.mean):
        return ""
    each_second = cost.mean * own.rate / own.hop
    words = (
        f"At {own.rate:g} Hz, it takes {each_second:,.0f} {cost.unit} a second on {chip_title(cost.target)}"
    )
    clock = (board and board.megahertz) or _USUAL_MEGAHERTZ
    return f"{words}: at least {each_second / clock / 1e4:.2g}% of the CPU at {clock:g} MHz."


def support(node: DrawnNode, with_leaves: bool = True) -> str:
    if node.rule:
        return evidence(node.rule)
    leaves = [counted(node.leaves, "leaf", "leaves")] if with_leaves else []
    return ", ".join(leaves + ([] if node.rows is None else [counted(node.rows, "row")]))


def evidence(rule: Rule) -> str:
    """Say how many training rows stand behind a rule, and how sure it is if that is less than fully."""
    rows = [] if rule.rows is None else [counted(rule.rows, "row")]
    is_unsure = rule.rows != 0 and rule.probability not in (None, 1)
    sure = "reweighted to " * rule.is_reweighted + percent(rule.probability)
    if rule.share is not None:
        sure = f"{percent(rule.share)}, {sure}"
    return ", ".join([*rows, sure] if is_unsure else rows)


def metric(fit: "Fit") -> str:
    return {"rmse": "RMS error", "mae": "mean error"}.get(fit.metric, fit.metric.replace("_", " "))


def status(check: Check) -> str:
    return "too large" if check.too_large else check.status


def search(fit: "Fit") -> str:
    size = f"{fit.size.flash:,} bytes" if fit.size.compiled else f"an estimated {fit.size.flash:,} bytes"
    return (
        f"Chosen from {counted(len(fit.points), 'model')} by {metric(fit)} on validation "
        f"rows. As C or C++, it takes {size} of the {fit.budget.flash:,} allowed, "
        f"on {chip_title(fit.budget.measured_on)}."
    )


def check_groups(checks: Sequence[Check], most_names: int = 9) -> list[tuple[str, Check]]:
    """Put the checks that went alike under one title, such as "C and C++ on the host"."""

    def outcome(check: Check) -> tuple[str, str]:
        return check.status, check.detail

    groups: dict[tuple[object, ...], list[Check]] = {}
    by_target = sorted(checks, key=lambda check: list(CHIP_FACTS).index(check.target))
    for (target, alike), members in groupby(by_target, lambda check: (check.target, outcome(check))):
        same = list(members)
        languages = listed([BACKENDS[check.language].title for check in same])
        groups.setdefault((languages, alike, bool(CHIP_FACTS[target].simulator)), []).append(same[0])
    return [
        (f"{languages} {_place(members, most_names)}", members[0])
        for (languages, *_), members in groups.items()
    ]


def _place(checks: Sequence[Check], most_names: int) -> str:
    names = listed([chip_title(check.target) for check in checks])
    if names == "host":
        return "on the host"
    if checks[0].status not in ("passed", "failed"):
        return f"for {names}"
    return f"on {len(checks)} simulated chips" if len(checks) > most_names else f"on simulated {names}"


def figures(cost: MeasuredCost) -> list[str]:
    """Return a row of the table of costs, to go under COST_HEADINGS."""
    numbers = cost.flash, cost.ram, cost.mean, cost.worst, cost.bound
    return [*("-" if each is None else f"{each:,.0f}" for each in numbers), cost.unit or "not run"]


def missing_bounds(costs: Sequence[MeasuredCost]) -> list[str]:
    return list(
        dict.fromkeys(f"{chip_title(own.target)}: {own.why_no_bound}" for own in costs if own.why_no_bound)
    )


def time_on(board: "Board", costs: Sequence[MeasuredCost]) -> str:
    """Say nothing where only instructions were counted. Waits for flash can only add to the cycles."""
    cost = next((own for own in costs if own.target == board.chip and own.unit == "cycles"), None)
    if not (cost and cost.worst and board.megahertz):
        return ""
    clock = f"At its {board.megahertz:g} MHz"
    if cost.bound is None:
        least = math.floor(10 * cost.worst / board.megahertz) / 10
        return f"{clock}, the slowest row takes at least {least:,} microseconds."
    proviso = "" if TRAITS[board.chip].is_8_bit else ", if flash needs no wait states"
    most = math.ceil(10 * cost.bound / board.megahertz) / 10
    return f"{clock}, no input takes over {most:,} microseconds{proviso}."


def savings(found: IntegerSavings, most: int = 3) -> str:
    before, after = found.before, found.after
    return (
        f"{listed(list(found.types), most)} held only whole numbers. With integer inputs, a simulated "
        f"{chip_title(before.target)} takes {after.flash:,} bytes of flash in place of {before.flash:,}, "
        f"and {after.mean:,.0f} {after.unit} in place of {before.mean:,.0f}."
    )


def type_options(found: IntegerSavings) -> list[str]:
    return [f"--type {shlex.quote(f'{printable(name)}={kind}')}" for name, kind in found.types.items()]
