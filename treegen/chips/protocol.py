"""Rows in, answers out: the bytes that pass between Python and a model, and the adapter that reads them."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.emit import Code, environment
from treegen.layouts import Plan

Call: TypeAlias = Literal["all", "predict", "outputs"]
"""Which generated functions run: all, `predict`, or the one that gives `Model.outputs`."""

_INDICES = {"class": "classes", "rule": "rules"}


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

    function: str
    gives: Literal["class", "float", "floats", "rule"]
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
            _INDICES.get(part.gives, "outputs"): words[:, part.start].astype(np.intp)
            if part.gives in _INDICES
            else words[:, part.start : part.start + part.words].view("<f4").copy()
            for part in self.parts
        }
        return Answers(**found)


def adapter(code: Code, call: Call = "all") -> Adapter:
    inputs, model = code.plan.inputs, code.plan.model
    timed, *others = parts = _parts(code.plan, call)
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
    template = environment().get_template(f"harness/adapter.{code.backend.family}.j2")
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
    return Adapter(f"harness-adapter{code.backend.source_suffix}", text, sum(sizes), tuple(parts))


def hand_written_adapter(row_bytes: int, outputs: int) -> Adapter:
    """Describe `harness-source.c`, which sends the returned word as the class, and then any outputs."""
    parts = _Part("", "class", 0), _Part("", "floats", 1, outputs)
    return Adapter("harness-source.c", "", row_bytes, parts if outputs else parts[:1])


def _parts(plan: Plan, call: Call) -> list[_Part]:
    called = {"all": plan.entry_points, "predict": plan.entry_points[:1], "outputs": (plan.outputs,)}[call]
    starts = accumulate((entry.count for entry in called), initial=0)
    return [
        _Part(entry.name, entry.gives, start, entry.count)
        for entry, start in zip(called, starts, strict=False)
    ]
