"""Everything that a user can choose about training. Importing this is instant, so `--help` can read it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, ClassVar, Literal, TypeAlias, get_args

from treegen.errors import InputError
from treegen.options import Help

Task: TypeAlias = Literal["auto", "classification", "regression"]
ModelKind: TypeAlias = Literal["tree", "forest", "boosting", "anomaly"]
HoldOut: TypeAlias = Literal["auto", "shuffle", "blocks", "folds"]
Criterion: TypeAlias = Literal["gain", "gain_ratio"]
Progress: TypeAlias = Callable[[float], None]
"""Is told how much of the work is done, from 0 to 1."""

_TREE_ONLY = ("criterion", "prune", "confidence")
_SIZES = ("max_leaves", "max_depth", "min_samples_leaf")


@dataclass(frozen=True)
class Settings:
    """A size left at None is chosen to suit the model and a microcontroller."""

    heading: ClassVar[str] = "Training"

    task: Annotated[Task, Help(None, "auto is regression if the label is a number with many values.")] = (
        "auto"
    )
    model: Annotated[ModelKind, Help(None, "What to train.")] = "tree"
    criterion: Annotated[Criterion, Help(None, "gain, with no pruning, is textbook ID3.")] = "gain_ratio"
    prune: Annotated[bool, Help(None, "Whether to prune.")] = True
    confidence: Annotated[float, Help("SHARE", "Up to 0.5. Less prunes harder.")] = 0.15
    max_depth: Annotated[int | None, Help("N", "Most splits on a path.")] = None
    max_leaves: Annotated[int | None, Help("N", "Most leaves a tree.")] = None
    min_samples_leaf: Annotated[int | None, Help("N", "Fewest rows in a leaf.")] = None
    trees: Annotated[int | None, Help("N", "Trees in a forest, or rounds of boosting.")] = None
    class_weight: Annotated[
        Literal["balanced"] | None, Help(None, "Make rare classes count as much as common ones.")
    ] = None
    false_alarms: Annotated[float, Help("SHARE", "How many normal rows an anomaly model may flag.")] = 0.01
    seed: Annotated[int, Help("N", "Seeds all that is random.")] = 0
    hold_out: Annotated[HoldOut, Help(None, "How test rows are chosen. auto takes blocks of a log.")] = "auto"
    test_share: Annotated[float, Help("SHARE", "How many rows to hold out.")] = 0.25
    refit: Annotated[bool, Help(None, "Whether to fit again on all rows, once the model is measured.")] = True
    classes: Annotated[
        tuple[str, ...] | None, Help("A,B,C", "The classes, in the order of their numbers.")
    ] = None

    def __post_init__(self) -> None:
        if self.classes is not None:
            names = self.classes.split(",") if isinstance(self.classes, str) else self.classes
            object.__setattr__(self, "classes", tuple(map(str, names)))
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
            size = getattr(self, name)
            self._require(name, size is None or size >= least, f"{least} or more")
        for name in ("confidence", "false_alarms", "test_share"):
            self._require(name, 0 < getattr(self, name) <= 0.5, "above 0 and at most 0.5")
        self._require("seed", 0 <= self.seed < 2**32, f"from 0 to {2**32 - 1}")
        if self.hold_out == "folds" and not self.refit:
            raise InputError(
                "Cross-validation has no one model to ship. Leave out `refit=False`, or change `hold_out`."
            )
        unused = {
            "tree": ("trees", "false_alarms"),
            "forest": (*_TREE_ONLY, "false_alarms"),
            "boosting": (*_TREE_ONLY, "false_alarms"),
            "anomaly": (*_TREE_ONLY, *_SIZES, "task", "classes", "class_weight"),
        }
        self.refuse(unused[self.model], f"the {self.model} model")

    def refuse(self, names: tuple[str, ...], subject: str) -> None:
        """Raise if one of these settings was changed, since it would silently do nothing."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                raise InputError(f"`{field.name}` does not apply to {subject}. Leave it out.")

    def _require(self, name: str, sound: bool, wanted: str) -> None:
        if not sound:
            raise InputError(f"`{name}` is {getattr(self, name)!r}. It must be {wanted}.")
