"""Everything that a user can choose about training."""

from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from treegen.errors import InputError
from treegen.train.choice import Criterion

Task: TypeAlias = Literal["auto", "classification", "regression"]
ModelKind: TypeAlias = Literal["tree", "forest", "boosting", "anomaly"]
HoldOut: TypeAlias = Literal["auto", "shuffle", "blocks", "folds"]

_TREE_ONLY = ("criterion", "prune", "confidence")


@dataclass(frozen=True)
class Settings:
    """A size left at None is chosen to suit the model and a microcontroller."""

    task: Task = "auto"
    model: ModelKind = "tree"
    criterion: Criterion = "gain_ratio"
    prune: bool = True
    confidence: float = 0.15
    max_depth: int | None = None
    max_leaves: int | None = None
    """For each tree."""
    min_samples_leaf: int | None = None
    trees: int | None = None
    """The trees in a forest, or the rounds of boosting."""
    class_weight: Literal["balanced"] | None = None
    false_alarms: float = 0.01
    """The share of normal rows that an anomaly detector flags."""
    seed: int = 0
    hold_out: HoldOut = "auto"
    test_share: float = 0.25
    refit: bool = True
    """Ship a model fitted on all rows, rather than the very one that was measured."""

    def __post_init__(self) -> None:
        choices = {
            "task": get_args(Task),
            "model": get_args(ModelKind),
            "criterion": get_args(Criterion),
            "class_weight": ("balanced", None),
            "hold_out": get_args(HoldOut),
        }
        for name, allowed in choices.items():
            self._require(name, getattr(self, name) in allowed, f"one of {', '.join(map(str, allowed))}")
        for name, least in (("max_depth", 1), ("max_leaves", 2), ("min_samples_leaf", 1), ("trees", 1)):
            self._require(
                name, getattr(self, name) is None or getattr(self, name) >= least, f"{least} or more"
            )
        for name in ("confidence", "false_alarms", "test_share"):
            self._require(name, 0 < getattr(self, name) <= 0.5, "above 0 and at most 0.5")
        self._require("seed", 0 <= self.seed < 2**32, f"from 0 to {2**32 - 1}")
        if self.hold_out == "folds" and not self.refit:
            raise InputError(
                "Cross-validation has no one model to ship. Allow the refit, or hold out otherwise."
            )
        unused = {
            "tree": ("trees", "false_alarms"),
            "forest": (*_TREE_ONLY, "false_alarms"),
            "boosting": (*_TREE_ONLY, "false_alarms"),
            "anomaly": (*_TREE_ONLY, "task", "max_leaves", "max_depth", "min_samples_leaf", "class_weight"),
        }
        self.refuse(unused[self.model], f"the {self.model} model")

    def refuse(self, names: tuple[str, ...], subject: str) -> None:
        """Raise if one of these settings was changed, since it would silently do nothing."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise InputError(f"The setting {field.name} does not apply to {subject}. Leave it out.")

    def _require(self, name: str, sound: bool, wanted: str) -> None:
        if not sound:
            raise InputError(f"The setting {name} is {getattr(self, name)!r}. It must be {wanted}.")
