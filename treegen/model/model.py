"""A model and its meaning: `scores = (base + a leaf of each tree) / divisor`, then a link or a decision."""

import zlib
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from treegen import notebook
from treegen.errors import InputError
from treegen.model.budget import Budget
from treegen.model.descent import Walker
from treegen.model.feature import Feature, Label
from treegen.model.rows import Rows, encode
from treegen.model.stream import Stream
from treegen.model.tree import Tree
from treegen.targets import ChipName, Goal, InputForm, LayoutName, Options

Link: TypeAlias = Literal["identity", "sigmoid", "softmax", "exp", "negative_exp", "signed_square"]
Floats: TypeAlias = NDArray[np.float64]

_LEAVES_AT_ONCE = 2**22
_NOT_IN_THE_ID = ("class_weights", "budget")  # they change no answer, and format 1 gave its ids without them


@dataclass(frozen=True, repr=False)
class Model:
    features: tuple[Feature, ...]
    trees: tuple[Tree, ...]
    base: tuple[float, ...]
    """Where each score starts. Its length is the number of scores."""
    classes: tuple[Label, ...] = ()
    """Empty for a regressor. A classifier has one score a class, or one score for two classes."""
    divisor: float = 1.0
    link: Link = "identity"
    """Turns `link_scale * scores` into probabilities, values or an anomaly score."""
    link_scale: float = 1.0
    cutoff: float = 0.0
    """With one score for two classes, the second class wins where the score is above this."""
    named: bool = True
    """False where features have only positions. Their names are then x0, x1, ..."""
    target: str = ""
    """The name of what is predicted, where it is known."""
    source: str = "decision tree"
    """What made the model, as people would say it after "a" or "an"."""
    reading: dict[str, str] = field(default_factory=dict)
    """How the training file was read, so that later files can be read alike."""
    class_weights: tuple[float, ...] = ()
    """What each class's rows counted for in training. Where given, probabilities are reweighted by these."""
    budget: Budget | None = None
    """The limits that it was fitted to, and the code that keeps to them."""
    stream: Stream | None = None
    """Where the features are measured on windows of raw samples, how."""

    @property
    def is_classifier(self) -> bool:
        return bool(self.classes)

    @property
    def uses_cutoff(self) -> bool:
        return len(self.classes) == 2 and len(self.base) == 1

    @property
    def has_probabilities(self) -> bool:
        return self.is_classifier and (self.link == "sigmoid" or not self.uses_cutoff)

    @property
    def leaf_count(self) -> int:
        return sum(len(tree.leaves) for tree in self.trees)

    @property
    def node_count(self) -> int:
        return sum(len(tree.nodes) for tree in self.trees)

    @property
    def depth(self) -> int:
        return max(max(tree.depths) for tree in self.trees)

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        return tuple(sorted({split.feature for tree in self.trees for split in tree.splits}))

    @cached_property
    def fingerprint(self) -> int:
        """A 32-bit checksum, which saving and loading keep."""
        model = msgpack.decode(msgpack.encode(replace(self, reading={})), type=Model)  # 1 and 1.0 become one
        names = (each.name for each in fields(model) if each.name not in _NOT_IN_THE_ID)
        parts = {name: getattr(model, name) for name in names}
        return zlib.crc32(msgpack.encode({name: part for name, part in parts.items() if part is not None}))

    def predict(self, data: Any) -> NDArray[Any]:
        """Return each row's label or value. A stream model takes a recording, and answers for each window."""
        return self.answers(self.encode(data))

    def answers(self, rows: Rows) -> NDArray[Any]:
        scores = self.scores(rows)
        if self.is_classifier:
            mixed = len({type(label) for label in self.classes}) > 1
            return np.array(self.classes, dtype=object if mixed else None)[self.decide(scores)]
        values = self.outputs(scores)
        return values[:, 0] if len(self.base) == 1 else values

    def predict_proba(self, data: Any) -> Floats:
        """Return each row's probability of each class."""
        if not self.has_probabilities:
            raise InputError(f"This {self.source} gives no probabilities. Use predict().")
        return self.outputs(self.scores(self.encode(data)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `treegen.load`."""
        from treegen.model.saved import save  # `saved` builds Models, so it imports this module

        save(self, path)

    def options(
        self,
        chip: ChipName | None = None,
        optimize: Goal | None = None,
        layout: LayoutName | None = None,
        inputs: InputForm | None = None,
    ) -> Options:
        """Return the options for this model's code: those given, and for the rest those of its budget."""
        own = self.budget.options if self.budget else Options()
        wants_fastest = optimize == "speed" and not layout  # which a budget's quick table is not
        if wants_fastest or layout not in (None, own.layout) or optimize not in (None, own.optimize):
            own = Options(own.chip, optimize or own.optimize, layout, own.inputs)
        return replace(own, chip=chip or own.chip, inputs=inputs or own.inputs)

    def encode(self, data: Any) -> Rows:
        return self.stream.encode(data) if self.stream else encode(data, self.features, self.named)

    def leaves(self, rows: Rows) -> NDArray[np.intp]:
        """Return, for each row and tree, the position of the leaf reached."""
        return self._walker.leaves(rows)

    def scores(self, rows: Rows) -> Floats:
        """Add up in tree order and divide once, as the source libraries do."""
        sums = np.tile(np.array(self.base, dtype=np.float64), (len(rows), 1))
        step = max(1, _LEAVES_AT_ONCE // len(self.trees))
        for start in range(0, len(rows), step):
            reached = self.leaves(rows[start : start + step]).T
            for tree, (rules, values), leaves in zip(self.trees, self._leaf_values, reached, strict=True):
                scores = slice(tree.first_score, tree.first_score + values.shape[1])
                sums[start : start + step, scores] += values[rules[leaves]]
        return sums / self.divisor

    def decide(self, scores: Floats) -> NDArray[np.intp]:
        """Return each row's class, as an index into `classes`. A tie goes to the first."""
        if self.uses_cutoff:
            return (scores[:, 0] > self.cutoff).astype(np.intp)
        return np.asarray(scores.argmax(axis=1))

    def outputs(self, scores: Floats) -> Floats:
        """Apply the link: a column a class where there are probabilities, else a column a score."""
        with np.errstate(over="ignore", under="ignore"):
            linked = _apply(self.link, self.link_scale * scores)
        return np.hstack([1 - linked, linked]) if self.uses_cutoff and self.has_probabilities else linked

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.is_classifier else "regression"
        return f"<Model: {self.source}, {len(self.features)} features, {task}, {self.leaf_count:,} leaves>"

    def _repr_html_(self) -> str:
        """Show the tree in Jupyter."""
        return notebook.draw(self)

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.trees, self.features)

    @cached_property
    def _leaf_values(self) -> list[tuple[NDArray[np.intp], Floats]]:
        """For each tree, the rule number at each position, and the values of each rule."""
        return [
            (np.array(tree.leaves_before), np.array([leaf.values for leaf in tree.leaves], dtype=np.float64))
            for tree in self.trees
        ]


def _apply(link: Link, x: Floats) -> Floats:
    match link:
        case "identity":
            return x
        case "sigmoid":
            return np.asarray(1 / (1 + np.exp(-x)))
        case "softmax":
            powers = np.exp(x - x.max(axis=1, keepdims=True))
            return np.asarray(powers / powers.sum(axis=1, keepdims=True))
        case "exp":
            return np.exp(x)
        case "negative_exp":
            return -np.exp(x)
        case "signed_square":
            return np.asarray(x * np.abs(x))
