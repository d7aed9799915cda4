"""Rows in, answers out: the bytes that pass between Python and a model, and the adapter that reads them."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.chips.feeding import Step, block_length, row_type, sample_type
from treegen.emit import Code, environment
from treegen.emit.names import field_names
from treegen.layouts import Plan

Call: TypeAlias = Literal["all", "predict", "outputs", "trees"]
"""Which generated functions run: all, `predict`, or the one that gives `Model.outputs`.

For a stream, "all" takes the rows of `feeding`. The next two push one sample, and answer if that ends a
window. "trees" is `predict` on a window's features.
"""

_FIELDS = {"class": "classes", "rule": "rules", "float": "outputs", "floats": "outputs"}


@dataclass(frozen=True)
class Answers:
    """One entry a row. A part is None where the model has no such function, or it was not called."""

    classes: NDArray[np.intp] | None = None
    outputs: NDArray[np.floating] | None = None
    """Laid out as `Model.outputs`."""
    rules: NDArray[np.intp] | None = None
    windows: NDArray[np.intp] | None = None
    """How many a stream has ended since its start. The other parts hold where a row has ended one."""
    ends: NDArray[np.intp] | None = None
    """How many samples it had taken when it ended the last."""
    features: NDArray[np.uint8] | None = None
    familiar: NDArray[np.intp] | None = None
    steady: NDArray[np.intp] | None = None
    """The debounced class."""

    def at(self, rows: NDArray[np.intp]) -> "Answers":
        return Answers(**{name: part[rows] for name, part in vars(self).items() if part is not None})


@dataclass(frozen=True)
class _Part:
    """The words of an answer that hold one thing."""

    gives: str
    start: int
    count: int = 1
    function: str = ""

    @property
    def words(self) -> int:
        return -(-self.count // 4) if self.gives == "features" else self.count

    def read(self, answers: NDArray[np.uint32]) -> NDArray[Any]:
        words = answers[:, self.start : self.start + self.words].copy()
        if self.gives == "features":
            return words.view(np.uint8)[:, : self.count]
        return words.view("<f4") if self.gives in ("float", "floats") else words[:, 0].astype(np.intp)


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
    has_state: bool = False
    """Whether a row changes the answers to later ones, so that none may be run twice."""

    @property
    def answer_bytes(self) -> int:
        return 4 * sum(part.words for part in self.parts)

    def read(self, data: bytes) -> Answers:
        words = np.frombuffer(data, "<u4").reshape(-1, self.answer_bytes // 4)
        return Answers(**{_FIELDS.get(part.gives, part.gives): part.read(words) for part in self.parts})


def adapter(code: Code, call: Call = "all") -> Adapter:
    is_stream, parts = bool(code.plan.stream) and call != "trees", _parts(code.plan, call)
    inputs = _sample_inputs(code, call) if is_stream else _feature_inputs(code)
    template = f"harness/{'stream_' * is_stream}adapter.{code.backend.family}.j2"
    text = (
        environment()
        .get_template(template)
        .render(
            inputs,
            code=code,
            syntax=code.backend.syntax(code.plan, code.name, code.names, code.backend.literals),
            calls=[part for part in parts if part.function],
            at={part.gives: part.start for part in parts},
            answer_words=sum(part.words for part in parts),
        )
    )
    # No model's file has a hyphen in its name.
    filename = f"harness-adapter{code.backend.source_suffix}"
    return Adapter(filename, text, inputs["row_bytes"], parts, is_stream)


def hand_written_adapter(row_bytes: int, outputs: int) -> Adapter:
    """Describe `harness-source.c`, which sends the returned word as the class, and then any outputs."""
    parts = _Part("class", 0), _Part("floats", 1, outputs)
    return Adapter("harness-source.c", "", row_bytes, parts if outputs else parts[:1])


def _feature_inputs(code: Code) -> dict[str, Any]:
    inputs = code.plan.inputs
    sizes = [np.dtype(name).itemsize for name in inputs.types]
    fields = [
        _Field(
            code.names.fields[index],
            inputs.types[index],
            sizes[index],
            code.names.category_types[index] if feature.is_category else None,
        )
        for index, feature in enumerate(() if inputs.is_array else code.plan.model.features)
    ]
    return {"is_array": inputs.is_array, "types": inputs.types, "fields": fields, "row_bytes": sum(sizes)}


def _sample_inputs(code: Code, call: Call) -> dict[str, Any]:
    assert code.plan.stream
    stream, is_whole = code.plan.stream.stream, call == "all"
    sample_bytes = sample_type(stream).itemsize
    names = field_names([channel.name for channel in stream.channels])
    return {
        "stream": stream,
        "is_array": code.plan.stream.is_array,
        "fields": [
            _Field(name, own.type, np.dtype(own.type).itemsize, None)
            for name, own in zip(names, stream.channels, strict=True)
        ],
        "is_whole": is_whole,
        "Step": Step,
        "block_length": block_length(stream) if is_whole else 1,
        "sample_bytes": sample_bytes,
        "row_bytes": row_type(code.plan.model).itemsize if is_whole else sample_bytes,
    }


def _parts(plan: Plan, call: Call) -> tuple[_Part, ...]:
    called = {"all": plan.entry_points, "outputs": (plan.outputs,)}.get(call, plan.entry_points[:1])
    parts = [_Part(entry.gives, 0, entry.count, entry.name) for entry in called]
    if (stream := plan.model.stream) and call == "all":
        parts += [_Part("windows", 0), _Part("ends", 0), _Part("features", 0, len(plan.model.features))]
        parts += [_Part("familiar", 0)] * bool(stream.familiar)
        parts += [_Part("steady", 0)] * (stream.patience > 1 and plan.model.is_classifier)
    starts = accumulate((part.words for part in parts), initial=0)
    return tuple(replace(part, start=start) for part, start in zip(parts, starts, strict=False))
