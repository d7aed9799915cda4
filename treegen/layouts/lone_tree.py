"""A model of one tree in each layout. Its answers are worked out here, so the chip does no arithmetic."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treegen.errors import InputError
from treegen.layouts.branches import Branches
from treegen.layouts.costs import Cost
from treegen.layouts.inputs import Inputs
from treegen.layouts.lookup import as_lookup, require_one_output
from treegen.layouts.parts import Array, Routine, Signature
from treegen.layouts.program import Program
from treegen.layouts.table import Thrift, as_table, with_busy_paths
from treegen.model import Model, Rows, Tree
from treegen.passes import drop_decided, relabel, reweigh, simplify
from treegen.targets import Options

Lay = Callable[[Signature, Tree], Routine]


class LoneTree:
    def __init__(self, model: Model, inputs: Inputs, options: Options, rows: Rows | None) -> None:
        self._model, self._inputs, self._options = model, inputs, options
        (tree,) = model.trees if rows is None else reweigh(model, rows).trees
        values = np.array([leaf.values for leaf in tree.leaves], dtype=np.float64)
        untouched = tree.first_score, len(model.base) - tree.first_score - values.shape[1]
        scores = (model.base + np.pad(values, [(0, 0), untouched])) / model.divisor
        with np.errstate(over="ignore", under="ignore"):
            self._outputs = model.outputs(scores).astype(np.float32) + np.float32(0)  # never -0.0
        if not np.isfinite(self._outputs).all():
            raise InputError("The model's values are too large for float32. Rescale the label and retrain.")

        tree = replace(tree, first_score=0)
        answers = model.decide(scores) if model.is_classifier else self._outputs[:, 0]
        self._signature = Signature("predict", "class" if model.is_classifier else "value")
        self._answers = simplify(relabel(tree, zip(answers.tolist())), model.features)
        self._rules = drop_decided(relabel(tree, zip(range(len(answers)))), model.features)

    def branches(self) -> Program:
        return self._program(lambda own, tree: Branches(own, tree, self._model.features, self._options))

    plain = branches

    def table(self, thrift: Thrift) -> Program:
        def lay(signature: Signature, tree: Tree) -> Routine:
            if len(tree.nodes) == 1:
                return Branches(signature, tree, self._model.features, self._options)
            return as_table(signature, [tree], self._inputs, self._options.chip, thrift)

        program = self._program(lay)
        mixed = program.predict and with_busy_paths(
            self._signature, self._answers, self._inputs, self._options, thrift
        )
        return replace(program, predict=mixed[0], busy=mixed[1], cost=mixed[2]) if mixed else program

    def lookup(self, most_cells: int) -> Program:
        require_one_output(self._model)
        answers = Model(self._model.features, (self._answers,), (0.0,))
        found = as_lookup(self._signature, answers, lambda scores: scores[:, 0], self._options, most_cells)
        return replace(
            self.table(Thrift.small(self._options.chip)), predict=found, busy=None, cost=found.cost
        )

    def _program(self, lay: Lay) -> Program:
        rule = lay(Signature("rule", "number"), self._rules)
        purpose, columns = "The outputs of each rule.", self._outputs.shape[1]
        outputs = Array.for_chip(self._options.chip, "outputs", purpose, self._outputs.ravel(), columns)
        if columns > 1 and not self._model.is_classifier:
            return Program(rule.cost + Cost(self._outputs.nbytes, 0), None, rule=rule, rule_outputs=outputs)
        predict = lay(self._signature, self._answers)
        return Program(
            predict.cost, predict, rule=rule, rule_outputs=outputs if self._model.classes else None
        )
