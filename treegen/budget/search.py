"""Following every recipe, choosing among their models, and making the choice fit for certain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral

import numpy as np
from joblib import Parallel, delayed

from treegen.budget.optimizer import Optimizer
from treegen.budget.paths import Candidate, follow, squeeze
from treegen.budget.problem import Problem
from treegen.budget.recipes import SHARP_TREE, recipes, start, survey
from treegen.budget.sizing import UNITS, Meter, Size, densest
from treegen.budget.snapshot import Kind
from treegen.errors import InputError
from treegen.model import Budget, Model, validate
from treegen.train import Progress

MOST_ROWS = 30_000
_VALIDATION_SHARE = 0.2
_USUAL_CYCLES = 18_500  # for a call on the training rows, so that one on other rows stays under 20,000
_LEAST_TABLE_CYCLES = 1000
_REFIT_SWEEPS = 4
_REFIT_GROWTH = 1.2  # more rows bear out more splits


@dataclass(frozen=True)
class Point:
    kind: Kind
    flash: int
    """As the search reckoned it, before the choice was refitted."""
    score: float
    """The metric, on the validation rows."""
    chosen: bool = False


@dataclass(frozen=True)
class Found:
    model: Model
    size: Size
    candidate: Candidate
    points: tuple[Point, ...] = ()


@dataclass(frozen=True)
class Search:
    budget: Budget
    seed: int
    jobs: int

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, Integral) or not self.jobs:
            raise InputError(f"`jobs` is {self.jobs!r}. Give 1 or more, or -1 for every core.")

    def meter(self, budget: Budget, problem: Problem) -> Meter:
        """Unless the caller has spoken of time, keep it within what most firmware can spare."""
        is_left_to_us = not (self.budget.cycles or self.budget.optimize)
        return Meter(budget, problem.rows, _USUAL_CYCLES if is_left_to_us else math.inf)

    @property
    def codes(self) -> list[Budget]:
        """The limits, for each kind of code that is worth a search."""
        budget = self.budget
        if budget.optimize == "speed":
            return [budget]
        if not budget.cycles or budget.optimize:
            return [densest(budget)]
        has_tables = densest(budget).options.layout and budget.cycles >= _LEAST_TABLE_CYCLES
        return [budget, budget.tuned("size", "table")] if has_tables else [budget]

    def describe(self, problem: Problem, wording: str) -> str:
        """Say which of these rows a model is fitted on."""
        used, rows = len(problem.sample(MOST_ROWS, self.seed)), wording.format(f"{len(problem):,} rows")
        return rows if used == len(problem) else f"a sample of {used:,} from {rows}"

    def smallest(self, problem: Problem) -> Found:
        """Return the best model of one split, and refuse a budget that even it is over."""
        return self.fitting(self._one_split(problem))

    def fitting(self, found: Found) -> Found:
        """Refuse a model that is over the budget, as only one of a single split can be."""
        budget = self.budget
        if over := [name for name, load in found.size.loads(budget).items() if load > 1]:
            given, needed = (
                " and ".join(f"{amounts[name]:,} {UNITS[name]}" for name in over)
                for amounts in (vars(budget), found.size.needs())
            )
            raise InputError(
                f"No model fits in {given} on {budget.measured_on}. "
                f"The smallest, of one split, needs {needed}."
            )
        return found

    def run(self, problem: Problem, fallback: Found | None, progress: Progress) -> Found:
        """Choose a model on validation rows, and then refit it on those too."""
        problem, seed = problem.sample(MOST_ROWS, self.seed), self.seed
        assert problem.structure
        fold = problem.structure.split_once(_VALIDATION_SHARE, seed).folds[0]
        fit, validation = problem.part(fold.fit), problem.part(fold.test)
        found, lines = survey(fit, seed), list(product(recipes(fit), self.codes))
        work = (
            delayed(follow)(recipe, fit, validation, found, self.meter(code, fit), seed)
            for recipe, code in lines
        )
        paths: list[list[Candidate]] = []
        for path in Parallel(self.jobs, return_as="generator")(work):
            paths.append(path)
            progress(len(paths) / (len(lines) + 1))

        refitted = (self.refit(candidate, problem) for candidate in _best_of_each(paths))
        if not (choice := next(filter(None, refitted), None)):
            choice = fallback or self._one_split(problem)
            judged = Candidate.judged(
                choice.candidate.snapshot, 1.0, choice.model, choice.size, validation, self.budget
            )
            choice = replace(choice, candidate=judged)
            paths.append([choice.candidate])
        progress(1.0)
        points = dict.fromkeys(
            Point(own.snapshot.kind, own.size.flash, validation.score(own.error), own is choice.candidate)
            for path in paths
            for own in path
        )
        return replace(choice, points=tuple(sorted(points, key=lambda point: point.flash)))

    def refit(self, candidate: Candidate, problem: Problem) -> Found | None:
        """Go on training with more rows, and compile the result. Return None if it cannot be made to fit."""
        problem = problem.sample(MOST_ROWS, self.seed)
        optimizer, meter = (
            Optimizer(candidate.snapshot, problem, self.seed),
            self.meter(candidate.budget, problem),
        )
        if candidate.size.time_load(self.budget) > 0.7:
            optimizer.most_trees = optimizer.trees
        most = math.floor(candidate.snapshot.splits * _REFIT_GROWTH)
        for sweeps_left in reversed(range(_REFIT_SWEEPS)):
            optimizer.sweep(candidate.price, most)
            optimizer.shed(most)
            model, size = squeeze(optimizer, meter, exactly=not sweeps_left)[:2]
        return Found(validate(model), size, candidate) if size.load(self.budget) <= 1 else None

    def _one_split(self, problem: Problem) -> Found:
        problem = problem.sample(MOST_ROWS, self.seed)
        snapshot = start(SHARP_TREE, problem, survey(problem, self.seed), 1, self.seed)
        model = validate(Optimizer(snapshot, problem, self.seed).model())
        size = Meter(self.budget, problem.rows).measure(model)
        return Found(model, size, Candidate(snapshot, 1.0, size, math.nan, math.nan, self.budget))


def _best_of_each(paths: Sequence[Sequence[Candidate]]) -> list[Candidate]:
    """Rank each path's best. Neighbours on a path are alike, so their errors temper each other's luck."""
    ranked = []
    for path in filter(None, paths):
        errors = np.array([candidate.demerit for candidate in path])
        sizes = np.log([candidate.snapshot.splits + 1 for candidate in path])
        likeness = np.exp(-(((sizes[:, None] - sizes) / 0.35) ** 2))
        means = likeness @ errors / likeness.sum(axis=1)
        tempered = [float(f"{mean:.6g}") for mean in means]  # rounded, so that ties go to the smaller
        ranked.append(min(zip(tempered, path, strict=True), key=_merit))
    return [candidate for _, candidate in sorted(ranked, key=_merit)]


def _merit(scored: tuple[float, Candidate]) -> tuple[float, int]:
    return scored[0], scored[1].size.flash
