"""A whole model in each of the layouts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.layouts.branches import Branches, Outcome
from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.ensemble import Ensemble, Term, frame, tree_terms
from treegen.layouts.inputs import Inputs
from treegen.layouts.lookup import as_lookup
from treegen.layouts.options import Options
from treegen.layouts.packed import packed_ensemble, packed_tree
from treegen.layouts.parts import Array, Routine, Signature, UnfitLayoutError
from treegen.layouts.table import as_table
from treegen.model import Leaf, Model, Rows, Tree
from treegen.passes import (
    UNDECIDED,
    Sums,
    decisive_first,
    drop_decided,
    find_shortcut,
    integer_sums,
    relabel,
    reweigh,
    simplify,
)

_RULE = Signature("rule", "number")
_TREES = Signature("trees", "nothing", "Adds the leaf that each tree reaches to the sums.", adds=True)


@dataclass(frozen=True)
class Program:
    cost: Cost
    """Of `predict`."""
    predict: Routine | None
    """None where the ensemble itself answers. It may also leave some answers to the ensemble."""
    ensemble: Ensemble | None = None
    rule: Routine | None = None
    rule_outputs: Array | None = None
    """For a lone tree, the outputs of each rule, unless `predict` returns them."""
    defers: bool = False

    @property
    def routines(self) -> Iterator[Routine]:
        yield from filter(None, [self.predict, self.rule])
        yield from (term.routine for term in (self.ensemble.terms if self.ensemble else ()))


@dataclass(frozen=True)
class LoneTree:
    """Its answers are worked out here, leaf by leaf, so the chip does no arithmetic."""

    model: Model
    inputs: Inputs
    options: Options
    rows: Rows | None

    def branches(self) -> Program:
        def routine(signature: Signature, tree: Tree) -> Routine:
            return Branches(signature, tree, self.model.features, self.options)

        return self._program(routine, self._answer_tree and routine(self._signature, self._weighed()))

    def table(self) -> Program:
        return self._program(
            self._table, self._answer_tree and self._table(self._signature, self._answer_tree)
        )

    def packed(self) -> Program:
        return self._program(
            self._packed, self._answer_tree and self._packed(self._signature, self._answer_tree)
        )

    def lookup(self, most_cells: int) -> Program:
        if not self._answer_tree:
            raise _several_outputs()
        answers = self._as_model(self._answer_tree)
        found = as_lookup(
            self._signature, answers, lambda rows: answers.scores(rows)[:, 0], self.options, most_cells
        )
        return self._program(self._table, found)

    def _program(self, routine: Callable[[Signature, Tree], Routine], predict: Routine | None) -> Program:
        tree = self.model.trees[0]
        rule = routine(
            _RULE, drop_decided(relabel(tree, ((n,) for n in range(len(tree.leaves)))), self.model.features)
        )
        outputs = None
        if self._signature.returns != "value":
            purpose, columns = "The outputs of each rule.", self._outputs.shape[1]
            outputs = Array.for_chip(self.options.chip, "outputs", purpose, self._outputs.ravel(), columns)
        cost = predict.cost if predict else rule.cost + Cost(self._outputs.nbytes, 0)
        return Program(cost, predict, rule=rule, rule_outputs=outputs)

    def _table(self, signature: Signature, tree: Tree) -> Routine:
        return as_table(signature, [tree], self.inputs, self.options.chip)

    def _packed(self, signature: Signature, tree: Tree) -> Routine:
        return packed_tree(signature, tree, self.inputs, self.options)

    def _as_model(self, tree: Tree) -> Model:
        return Model(self.model.features, (replace(tree, first_score=0),), (0.0,))

    def _weighed(self) -> Tree:
        assert self._answer_tree
        answers = self._as_model(self._answer_tree)
        return (answers if self.rows is None else reweigh(answers, self.rows)).trees[0]

    @property
    def _signature(self) -> Signature:
        if self.model.is_classifier:
            return Signature("predict", "class")
        return Signature("predict", "value" if len(self.model.base) == 1 else "nothing")

    @cached_property
    def _scores(self) -> NDArray[np.float64]:
        tree = self.model.trees[0]
        values = np.array([leaf.values for leaf in tree.leaves], dtype=np.float64)
        after = len(self.model.base) - tree.first_score - values.shape[1]
        return np.asarray(
            (self.model.base + np.pad(values, [(0, 0), (tree.first_score, after)])) / self.model.divisor
        )

    @cached_property
    def _outputs(self) -> NDArray[np.float32]:
        with np.errstate(over="ignore", under="ignore"):
            outputs = self.model.outputs(self._scores).astype(np.float32) + np.float32(0)  # never -0.0
        if not np.isfinite(outputs).all():
            raise InputError(
                "The model's values are past what float32 holds. Rescale the label and train again."
            )
        return outputs

    @cached_property
    def _answer_tree(self) -> Tree | None:
        """The least tree that gives the class or the value. None for several outputs, found by their rule."""
        if self._signature.returns == "nothing":
            return None
        answers = self.model.decide(self._scores) if self.model.is_classifier else self._outputs[:, 0]
        return simplify(relabel(self.model.trees[0], zip(answers.tolist())), self.model.features)


class ManyTrees:
    def __init__(self, model: Model, inputs: Inputs, options: Options, rows: Rows | None) -> None:
        self._inputs, self._options, self._rows = inputs, options, rows
        self._sums = integer_sums(model)
        self._frame = frame(self._sums, model.link, options.optimize)

    def branches(self) -> Program:
        model = self._sums.model if self._rows is None else reweigh(self._sums.model, self._rows)
        model = decisive_first(model)
        program = self._program(tree_terms(model, self._frame, self._options))
        is_usable = self._options.layout or program.cost.flash <= PRICES[self._options.chip].most_flash
        wants_shortcut = is_usable and model.is_classifier and self._options.optimize == "speed"
        if not wants_shortcut or self._rows is None or not (tree := find_shortcut(model, self._rows)):
            return program
        shortcut = Branches(
            Signature("predict", "class"), tree, model.features, self._options, _shortcut_answer
        )
        undecided = [leaf.weight for leaf in tree.leaves if leaf.values[0] == UNDECIDED]
        if not undecided:
            return replace(program, predict=shortcut, cost=shortcut.cost)
        program = self._program(
            tree_terms(model, self._frame, self._options, sum(undecided) / tree.weights[0])
        )
        return replace(program, predict=shortcut, cost=shortcut.cost + program.cost, defers=True)

    def table(self) -> Program:
        routine = as_table(_TREES, self._sums.model.trees, self._inputs, self._options.chip)
        return self._program([Term(routine, "adds")])

    def packed(self) -> Program:
        sums = _with_base_in_trees(self._sums)
        routine = packed_ensemble(_TREES, sums, self._inputs, self._options)
        return self._program([Term(routine, "adds")], tuple(map(int, sums.model.base)))

    def lookup(self, most_cells: int) -> Program:
        model, options = self._sums.model, self._options
        if model.is_classifier:
            found = as_lookup(Signature("predict", "class"), model, self._classes, options, most_cells)
            return replace(self.packed(), predict=found, cost=found.cost)
        if len(model.base) > 1:
            raise _several_outputs()
        signature = Signature("trees", "number", "What all the trees add to the sum.", self._frame.type)
        found = as_lookup(
            signature, model, lambda rows: model.scores(rows)[:, 0] - model.base[0], options, most_cells
        )
        return self._program([Term(found, "amount")])

    def _classes(self, rows: Rows) -> NDArray[Any]:
        return self._sums.model.decide(self._sums.model.scores(rows))

    def _program(self, terms: Sequence[Term], base: tuple[int, ...] = ()) -> Program:
        prices = PRICES[self._options.chip]
        cost = sum((term.routine.cost + prices.addition for term in terms), Cost(prices.walker_part, 0))
        return Program(cost, None, replace(self._frame, terms=terms, base=base or self._frame.base))


def _with_base_in_trees(sums: Sums) -> Sums:
    """With many scores, a tree of one leaf is a shorter way to start each than a line of code is."""
    model, least = sums.model, min(sums.model.base)
    starts = [Tree((Leaf((base - least,)),), score) for score, base in enumerate(model.base) if base != least]
    if len(starts) < 5 or any(len(tree.leaves[0].values) > 1 for tree in model.trees):
        return sums
    return replace(sums, model=replace(model, trees=(*model.trees, *starts), base=(least,) * len(model.base)))


def _shortcut_answer(leaf: Leaf) -> Outcome:
    return None if leaf.values[0] == UNDECIDED else leaf.values[0], ()


def _several_outputs() -> UnfitLayoutError:
    return UnfitLayoutError('A lookup holds one output, and this model has several. Use layout "table".')
