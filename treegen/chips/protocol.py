"""Rows in, answers out: the bytes that pass between Python and a model, and the adapter that reads them."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.emit import Code, environment
from treegen.model import Model

Call: TypeAlias = Literal["all", "predict", "outputs"]
"""Which generated functions run: all, `predict`, or the one that gives `Model.outputs`."""


@dataclass(frozen=True)
class Answers:
    """One entry a row. A part is None where the model has no such function, or it was not called."""

    classes: NDArray[np.intp] | None = None
    outputs: NDArray[np.floating] | None = None
    """Laid out as `Model.outputs`."""
    rules: NDArray[np.intp] | None = None


@dataclass(frozen=True)
class _Part:
    """One generated function, and the words of an answer that it fills."""

    field: Literal["classes", "outputs", "rules"]
    function: str
    gives: Literal["index", "float", "floats"]
    start: int
    words: int = 1


@dataclass(frozen=True)
class _Field:
    name: str
    type: str
    size: int
    enum: str | None


@dataclass(frozen=True)
class Adapter:
    """Source, in the model's language, that defines what `treegen_harness.h` declares."""

    filename: str
    text: str
    row_bytes: int
    parts: tuple[_Part, ...]

    @property
    def answer_bytes(self) -> int:
        return 4 * sum(part.words for part in self.parts)

    def read(self, data: bytes) -> Answers:
        words = np.frombuffer(data, "<u4").reshape(-1, self.answer_bytes // 4)
        found: dict[str, Any] = {
            part.field: words[:, part.start].astype(np.intp)
            if part.gives == "index"
            else words[:, part.start : part.start + part.words].view("<f4").copy()
            for part in self.parts
        }
        return Answers(**found)


def adapter(code: Code, call: Call = "all") -> Adapter:
    inputs, model = code.plan.inputs, code.plan.model
    timed, *others = parts = _parts(model, call)
    sizes = [np.dtype(name).itemsize for name in inputs.types]
    fields = [
        _Field(
            code.names.fields[index],
            inputs.types[index],
            sizes[index],
            code.names.category_types[index] if feature.is_category else None,
        )
        for index, feature in enumerate(() if inputs.is_array else model.features)
    ]
    suffix = {"c": "c", "cpp": "cpp", "rust": "rs"}[code.language]
    template = environment().get_template(f"harness/adapter.{'rs' if code.language == 'rust' else 'c'}.j2")
    text = template.render(
        code=code,
        is_array=inputs.is_array,
        types=inputs.types,
        fields=fields,
        timed=timed,
        others=others,
        row_bytes=sum(sizes),
        answer_words=sum(part.words for part in parts),
    )
    # No model's file has a hyphen in its name.
    return Adapter(f"harness-adapter.{suffix}", text, sum(sizes), tuple(parts))


def hand_written_adapter(row_bytes: int, outputs: int) -> Adapter:
    """Describe `harness-source.c`, which sends the returned word as the class, and then any outputs."""
    parts = _Part("classes", "", "index", 0), _Part("outputs", "", "floats", 1, outputs)
    return Adapter("harness-source.c", "", row_bytes, parts if outputs else parts[:1])


def _parts(model: Model, call: Call) -> list[_Part]:
    parts = []
    if model.is_classifier and call != "outputs":
        parts.append(_Part("classes", "predict", "index", 0))
    if not model.is_classifier:
        count = len(model.base)
        parts.append(_Part("outputs", "predict", "floats" if count > 1 else "float", 0, count))
    elif call != "predict" and model.has_probabilities:
        parts.append(_Part("outputs", "probabilities", "floats", len(parts), len(model.classes)))
    elif call != "predict":
        parts.append(_Part("outputs", "score", "float", len(parts)))
    if call == "all" and len(model.trees) == 1:
        parts.append(_Part("rules", "rule", "index", sum(part.words for part in parts)))
    return parts
