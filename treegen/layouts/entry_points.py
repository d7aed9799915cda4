"""The functions of a sample that the firmware may call."""

from dataclasses import dataclass
from typing import Literal

from treegen.model import Model


@dataclass(frozen=True)
class EntryPoint:
    name: Literal["predict", "probabilities", "score", "rule"]
    gives: Literal["class", "float", "floats", "rule"]
    """C writes "floats" to an array of the caller's, and returns the rest."""
    noun: str
    """What it gives, in words."""
    count: int = 1

    @property
    def gives_outputs(self) -> bool:
        """Whether it answers as `Model.outputs` does. Every model has one that does."""
        return self.gives in ("float", "floats")


def entry_points(model: Model) -> tuple[EntryPoint, ...]:
    """List them, with `predict` first."""
    decide = EntryPoint("predict", "class", "the class of a sample")
    if model.has_probabilities:
        found = [
            decide,
            EntryPoint("probabilities", "floats", "the probability of each class", len(model.classes)),
        ]
    elif model.is_classifier:
        found = [decide, EntryPoint("score", "float", "the score that the class is decided by")]
    elif len(model.base) > 1:
        found = [EntryPoint("predict", "floats", "each predicted value", len(model.base))]
    else:
        found = [EntryPoint("predict", "float", "the predicted value")]
    if len(model.trees) == 1:
        noun = "the number of the rule that fires, as `treegen explain` lists them"
        found.append(EntryPoint("rule", "rule", noun))
    return tuple(found)
