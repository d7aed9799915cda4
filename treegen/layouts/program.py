"""The functions and arrays that make up a whole model, in whichever layout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from treegen.layouts.contest import Contender
from treegen.layouts.costs import Cost
from treegen.layouts.ensemble import Ensemble
from treegen.layouts.parts import Array, Routine
from treegen.model import Tree
from treegen.passes import UNDECIDED


@dataclass(frozen=True)
class Program:
    cost: Cost
    """Of `predict`."""
    predict: Routine | None
    """None where the ensemble, or the rule's outputs, answer."""
    ensemble: Ensemble | None = None
    shortcut: Tree | None = None
    """What `predict` is, where it answers for an ensemble."""
    rule: Routine | None = None
    rule_outputs: Array | None = None
    """For a lone tree, the outputs of each rule, unless `predict` returns them."""
    contenders: Sequence[Contender] = ()
    """The ensemble's trees by class, if the class is found by a contest."""
    busy: Routine | None = None
    """The branches that `predict` tries before its table."""

    @property
    def defers(self) -> bool:
        """Whether `predict` leaves some answers to the ensemble."""
        return self.shortcut is not None and any(leaf.values[0] == UNDECIDED for leaf in self.shortcut.leaves)

    @property
    def counts_votes(self) -> bool:
        """Whether `predict` ever needs the ensemble's sums."""
        return self.defers or not self.predict

    @property
    def searches(self) -> list[Routine]:
        prepared = self.ensemble.prepared.values() if self.ensemble else ()
        return [own.search for own in prepared if own.search]

    @property
    def routines(self) -> Iterator[Routine]:
        yield from filter(None, [self.predict, self.busy, self.rule])
        yield from self.searches
        if self.ensemble:
            yield from (term.routine for term in self.ensemble.terms)
