"""An ensemble in each layout."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import cast

from treegen.layouts.branches import Branches, LeafAction
from treegen.layouts.contest import contenders, suits_contest
from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.ensemble import Ensemble, Term, frame, reach, settling, tree_terms
from treegen.layouts.inputs import Inputs
from treegen.layouts.lookup import as_lookup, require_one_output
from treegen.layouts.parts import Signature
from treegen.layouts.prepared import choose_prepared
from treegen.layouts.program import Program
from treegen.layouts.table import Tally, Thrift, as_table
from treegen.model import Leaf, Model, Rows
from treegen.passes import UNDECIDED, decisive_first, find_shortcut, integer_sums, reweigh
from treegen.targets import Options

_SHARE_RUN = 0.7  # of the trees, by an ensemble that stops early
_SHARE_OF_RIVALS = 0.18  # of the trees of the classes that lose a contest
_TABLE_TIME, _TABLE_SIZE = 3, 0.3  # roughly, beside branches
_PREDICT = Signature("predict", "class")
_TREES = Signature("trees", "nothing", "Adds the leaf that each tree reaches to the sums.", adds=True)


class ManyTrees:
    def __init__(self, model: Model, inputs: Inputs, options: Options, rows: Rows | None) -> None:
        self._inputs, self._options, self._rows = inputs, options, rows
        self._sums = integer_sums(model)
        self._frame = frame(self._sums, options)

    def branches(self) -> Program:
        return self._with_shortcut(self._all_trees, self._share_run, 1)

    def _with_shortcut(
        self, all_trees: Callable[[Model, float, Cost], Program], time: float, size: float
    ) -> Program:
        """`time` and `size` compare those trees with branches that never stop early."""
        model, options, rows = self._sums.model, self._options, self._rows
        model = decisive_first(model if rows is None else reweigh(model, rows))
        wants_shortcut = len(model.classes) > 1 and options.optimize == "speed"
        if not wants_shortcut or rows is None or not (found := find_shortcut(model, rows, time, size)):
            return all_trees(model, 1.0, Cost(0, 0))
        tree = found.tree
        shortcut = Branches(_PREDICT, tree, model.features, options, _shortcut_answer, shortcut=found)
        undecided = [leaf.weight for leaf in tree.leaves if leaf.values[0] == UNDECIDED]
        program = all_trees(model, sum(undecided) / tree.weights[0], shortcut.cost)
        cost = shortcut.cost + program.cost if undecided else shortcut.cost
        if program.cost.flash <= PRICES[options.chip].most_flash < cost.flash:  # then a table would be chosen
            return all_trees(model, 1.0, Cost(0, 0))
        return replace(program, predict=shortcut, cost=cost, shortcut=tree)

    def plain(self) -> Program:
        """Every tree is added, in the model's own order."""
        return self._program(tree_terms(self._sums.model, self._frame, self._options, 1.0))

    def table(self, thrift: Thrift) -> Program:
        program = self._table(thrift)
        flash, cycles = program.cost.flash, program.cost.cycles
        return self._with_shortcut(
            lambda _, traffic, __: replace(program, cost=Cost(flash, traffic * cycles)),
            _TABLE_TIME,
            _TABLE_SIZE,
        )

    def lookup(self, most_cells: int) -> Program:
        model, options = self._sums.model, self._options
        require_one_output(model)
        if model.is_classifier:
            found = as_lookup(_PREDICT, model, model.decide, options, most_cells)
            trees = self._table(Thrift.small(options.chip))  # for the probabilities
            return replace(trees, predict=found, cost=found.cost)
        signature = Signature("trees", "number", "What all the trees add to the sum.", self._frame.type)
        found = as_lookup(signature, model, lambda scores: scores[:, 0] - model.base[0], options, most_cells)
        return self._program([Term(found, "amount")])

    def _table(self, thrift: Thrift) -> Program:
        """The trees that move the sum most for their depth are branches, as far as `branch_flash` goes."""
        model, ensemble, options = decisive_first(self._sums.model), self._frame, self._options
        terms = tree_terms(model, ensemble, options, 1.0)[:-1] if options.branch_flash else []
        sizes = accumulate((term.routine.cost + PRICES[options.chip].addition).flash for term in terms)
        terms = terms[: bisect_right(list(sizes), options.branch_flash)]
        if not any(len(tree.nodes) > 1 for tree in model.trees[len(terms) :]):
            return self.plain()
        stop, highest = settling(model, ensemble), int((ensemble.base + reach(model).sum(axis=0)).max())
        cutoff, majority = (stop.at_most, stop.above) if stop else (None, None)
        tally = Tally(ensemble.type, ensemble.base, highest, self._sums.whole_vote, cutoff, majority)
        walker = as_table(_TREES, model.trees[len(terms) :], self._inputs, options.chip, thrift, tally)
        return self._program([*terms, Term(walker, "adds", exit=stop)])

    def _all_trees(self, model: Model, traffic: float, before: Cost) -> Program:
        """`traffic` is the share of samples that get past the code `before` the trees."""
        options = self._options
        plain = self._program(tree_terms(model, self._frame, options, traffic))
        prepared = choose_prepared(model, options, before + plain.cost, traffic, self._share_run)
        ensemble = replace(self._frame, prepared=prepared)
        terms = tree_terms(model, ensemble, options, traffic)
        if not self._holds_contest:
            return self._program(terms, ensemble)
        found = contenders([cast(Branches, term.routine) for term in terms], ensemble)
        terms = [term for own in found if own.opening for term in (own.opening, *own.rest)]
        return replace(self._program(terms, ensemble), contenders=found)

    @property
    def _holds_contest(self) -> bool:
        """A stream's few trees are a small part of its time, and not worth a contest's bytes."""
        model = self._sums.model
        return self._options.optimize == "speed" and not model.stream and suits_contest(model, self._frame)

    @property
    def _share_run(self) -> float:
        """Estimate the share of the trees that a sample goes through."""
        model = self._sums.model
        if self._holds_contest:
            return _SHARE_OF_RIVALS + (1 - _SHARE_OF_RIVALS) / len(model.base)
        return _SHARE_RUN if model.is_classifier else 1

    def _program(self, terms: Sequence[Term], ensemble: Ensemble | None = None) -> Program:
        prices, ensemble = PRICES[self._options.chip], ensemble or self._frame
        costs = [
            *(own.cost for own in ensemble.prepared.values()),
            *(term.routine.cost + prices.addition for term in terms),
        ]
        return Program(sum(costs, Cost(prices.frame, 0)), None, replace(ensemble, terms=terms))


def _shortcut_answer(leaf: Leaf) -> LeafAction:
    return LeafAction(None if leaf.values[0] == UNDECIDED else leaf.values[0])
