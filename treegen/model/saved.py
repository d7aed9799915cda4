"""A model as versioned JSON. docs/model-format.md describes it."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from treegen.errors import InputError
from treegen.files import SIGNATURE, write_files
from treegen.limits import require_within
from treegen.model.feature import Feature
from treegen.model.floats import nearest, shortest
from treegen.model.model import Model
from treegen.model.tree import Node, Threshold, Tree
from treegen.model.validation import validate

FORMAT_VERSION = 2
_ADDED_IN = {"class_weights": 2, "budget": 2, "stream": 2}
"""The format that brought each later field. In an older file it takes its default."""
_INFINITY = 1e39  # JSON has none, but this rounds to it in float32
_Fields = dict[str, msgspec.Raw]


class _Header(msgspec.Struct):
    about: str
    format_version: int


class _Document(_Header, forbid_unknown_fields=True):
    model: Model


def dumps(model: Model) -> str:
    document = _Document(f"A model {SIGNATURE}", FORMAT_VERSION, _with_limits(model, _as_written))
    return msgspec.json.encode(document).decode() + "\n"


def save(model: Model, path: str | PathLike[str]) -> None:
    write_files({Path(path): dumps(model)})


def load(path: str | PathLike[str]) -> Model:
    """Open a model that treegen saved, and check all of it."""
    try:
        require_within("bytes in a model file", Path(path).stat().st_size, str(path), "Use a smaller model.")
        text = Path(path).read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format_version
        if not 1 <= version <= FORMAT_VERSION:
            raise InputError(
                f"{path} is in model format {version}, and this release reads 1 to {FORMAT_VERSION}. "
                "Upgrade treegen."
            )
        # Counted in the text, so that too many are refused before they fill memory.
        node_count = sum(text.count(f'["{kind}",') for kind in ("leaf", "threshold", "switch"))
        require_within("nodes", node_count, str(path), "Train fewer or smaller trees.")
        model = _with_limits(msgspec.json.decode(text, type=_Document).model, nearest)
        _require_every_field(text, version, model)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a treegen model: {error}. Save it again.") from error
    try:
        return validate(model)
    except InputError as error:
        raise InputError(f"Cannot use {path}. {error} Save it again from its source.") from error


def _require_every_field(text: str, version: int, loaded: Model) -> None:
    """A field that was lost or misspelt would otherwise take its default without a sound."""
    model = msgspec.json.decode(msgspec.json.decode(text, type=_Fields)["model"], type=_Fields)
    found: list[tuple[Any, _Fields]] = [(Model, model)]
    for kind, key in ((Feature, "features"), (Tree, "trees")):
        found += ((kind, own) for own in msgspec.json.decode(model.get(key, b"[]"), type=list[_Fields]))
    for kind, own in found:
        expected = {field.name for field in fields(kind) if _ADDED_IN.get(field.name, 1) <= version}
        if odd := own.keys() ^ expected:
            raise msgspec.ValidationError(f"fields are missing or unknown ({', '.join(sorted(odd))})")
    if loaded.stream and msgspec.json.decode(model["stream"]) != msgspec.json.decode(
        msgspec.json.encode(loaded.stream)
    ):
        raise msgspec.ValidationError("fields of its stream are missing or unknown")


def _as_written(limit: float) -> float:
    return math.copysign(_INFINITY, limit) if math.isinf(limit) else shortest(limit)


def _with_limits(model: Model, convert: Callable[[float], float]) -> Model:
    """Convert every limit, but for an integer feature's whole ones, which float32 may not hold."""
    integers = {index for index, feature in enumerate(model.features) if feature.type != "float32"}

    def converted(node: Node) -> Node:
        if not isinstance(node, Threshold):
            return node
        if node.feature in integers and abs(node.limit) < _INFINITY and node.limit % 1 == 0:
            return node
        return Threshold(node.feature, convert(node.limit), node.missing_left)

    trees = (replace(tree, nodes=tuple(map(converted, tree.nodes))) for tree in model.trees)
    return replace(model, trees=tuple(trees))
