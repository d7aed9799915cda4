"""The invariants that every later stage relies on."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model.feature import INTEGER_TYPES, Feature, Label
from treegen.model.floats import nearest
from treegen.model.measures import BANDS, FRAMES, LARGEST_CODE, LOGARITHMIC, Measure
from treegen.model.model import Model
from treegen.model.stream import HIGHEST_LEVEL, LOWEST_LEVEL, MOST_GAIN, MOST_OFFSET, Channel, Stream
from treegen.model.tree import Leaf, Node, Switch, Tree

_LARGEST_VALUE = 3.4e38  # answers are float32


def validate(model: Model) -> Model:
    """Return the model, or raise InputError for the first thing that is wrong with it."""
    require_within("columns", len(model.features), "The model", "Train on fewer columns.")
    require_within("classes", len(model.base), "The model", "Merge classes, or treat the label as a number.")
    require_within("nodes", model.node_count, "The model", "Train fewer or smaller trees.")
    for fault in _model_faults(model):
        raise InputError(f"The model is not valid: {fault}.")
    return model


def _model_faults(model: Model) -> Iterator[str]:
    if not (model.features and model.trees and model.base):
        yield "it needs at least one feature, one tree and one score"
    if not _are_ordinary((*model.base, model.divisor, model.link_scale, model.cutoff)):
        yield "its base, divisor, link scale and cutoff must be finite float32 numbers"
    if model.divisor < 1 / _LARGEST_VALUE or model.link_scale == 0:
        yield "its divisor must be positive and its link scale not zero"
    if model.link == "softmax" and (model.link_scale < 0 or len(model.base) < 2):
        yield "a softmax needs two scores or more, and a positive scale"
    if model.is_classifier and len(model.classes) != len(model.base) and not model.uses_cutoff:
        yield f"it has {len(model.classes)} classes and {len(model.base)} scores"
    if len(set(model.classes)) < len(model.classes):
        yield "two classes have the same label"
    weights = model.class_weights
    if weights and (len(weights) != len(model.classes) or not _are_ordinary(weights) or min(weights) < 0):
        yield "its class weights must be one finite number, not below zero, for each class"
    if model.budget and (model.budget.flash < 1 or not model.budget.languages):
        yield "its budget needs some flash, and a language"
    labels = chain(model.classes, *(feature.categories for feature in model.features))
    if not all(map(_can_be_saved, labels)):
        yield "a class or category is a number that is not finite, or is wider than 64 bits"
    if len({feature.name for feature in model.features}) < len(model.features):
        yield "two features have the same name"
    for feature in model.features:
        yield from (f"feature {feature.name!r} {fault}" for fault in _feature_faults(feature))
    if model.stream:
        yield from (f"its stream {fault}" for fault in _stream_faults(model.stream, model.features))
    for number, tree in enumerate(model.trees):
        yield from (f"tree {number} {fault}" for fault in _tree_faults(tree, model))


def _feature_faults(feature: Feature) -> Iterator[str]:
    require_within("categories", len(feature.categories), f"Column {feature.name!r}", "Leave it out.")
    if len(set(feature.categories)) < len(feature.categories):
        yield "lists a category twice"
    if not feature.is_category and feature.categories:
        yield "is a number, yet lists categories"
    if feature.missing:
        low, high = feature.missing
        if not _are_ordinary(feature.missing) or not nearest(low) == low <= high == nearest(high):
            yield "needs two finite float32 numbers, in order, as its range of missing values"
        if feature.type in ("category", "int32", "uint32"):
            yield f"cannot have a range of missing values, being of type {feature.type}"


def _tree_faults(tree: Tree, model: Model) -> Iterator[str]:
    width = len(tree.leaves[0].values) if tree.leaves else 0
    open_places = 1
    for position, node in enumerate(tree.nodes):
        if not open_places:
            yield "goes on after its last leaf"
        if fault := _node_fault(node, model, width):
            yield f"has, at node {position}, {fault}"
        open_places += node.arity - 1
    if open_places:
        yield "ends before its last leaf"
    if not 0 <= tree.first_score < tree.first_score + width <= len(model.base):
        yield "adds to scores that the model does not have"


def _node_fault(node: Node, model: Model, width: int) -> str | None:
    if isinstance(node, Leaf):
        if len(node.values) != width:
            return "a leaf of another length than the first"
        sound = _are_ordinary(node.values) and 0 <= node.weight <= _LARGEST_VALUE
        return None if sound else "a value or weight that is out of range"
    if not 0 <= node.feature < len(model.features):
        return f"a split on feature {node.feature}, which does not exist"
    feature = model.features[node.feature]
    if isinstance(node, Switch) != feature.is_category:
        return f"the wrong kind of split for {feature.name!r}"
    if isinstance(node, Switch):
        children = sorted(set(node.routes))
        sound = len(node.routes) == feature.code_count and children == list(range(max(2, len(children))))
        return None if sound else f"routes that do not match the categories of {feature.name!r}"
    sound = nearest(node.limit) == node.limit or (feature.type != "float32" and node.limit % 1 == 0)
    return None if sound else "a limit that is not a float32 value"


def _stream_faults(stream: Stream, features: Sequence[Feature]) -> Iterator[str]:
    """These bounds are what keeps the chip's arithmetic from overflowing."""
    require_within("samples", stream.window, "The window", "Use a shorter one, or a lower rate.")
    channels, measures, scores = stream.channels, stream.measures, stream.discriminants
    if not (
        1 <= stream.hop <= stream.window and 1 <= stream.patience <= 255 and 0 < (stream.rate or 1) < 1e30
    ):
        yield "needs a hop from 1 to its window, a patience from 1 to 255, and a rate above 0"
    if len({channel.name for channel in channels}) < len(channels) or not all(map(_is_sound, channels)):
        yield "has a channel whose name is taken, or whose type, gain or offset is out of range"
    if not stream.named and len({channel.type for channel in channels}) > 1:
        yield "has unnamed channels of different types"
    if not measures or not all(_can_be_measured(measure, stream) for measure in measures):
        yield "has no measure, or one that its channels and window do not allow"
    rows = scores.weights if scores else ()
    if len(features) != len(measures) + len(rows) or any(
        own != Feature(own.name, "uint8") for own in features
    ):
        yield "needs one uint8 feature for each measure and each linear score"
    if scores and not (
        {len(row) for row in rows} == {len(measures)}
        and len(scores.biases) == len(rows)
        and 0 <= scores.shift <= 14
        and _are_ordinary((scores.origin, scores.step))
        and all(-128 <= weight <= 127 for row in rows for weight in row)
        and scores.reach >> scores.shift < HIGHEST_LEVEL
    ):
        yield "has linear scores of the wrong shape, or out of range"
    if (trigger := stream.trigger) and not (
        len(trigger.weights) == len(channels)
        and len(trigger.rest) in (0, len(channels))
        and min(trigger.weights) >= 0 < sum(trigger.weights) < 2**16
        and 0 < trigger.threshold < 2**32
        and all(LOWEST_LEVEL <= level <= HIGHEST_LEVEL for level in trigger.rest)
    ):
        yield "has a trigger of the wrong shape, or out of range"
    for ranges in stream.familiar:
        if len(ranges) != len(measures) or not all(0 <= low <= high <= LARGEST_CODE for low, high in ranges):
            yield "needs a familiar range of codes for each measure"


def _is_sound(channel: Channel) -> bool:
    if channel.type not in INTEGER_TYPES:
        return (
            channel.type == "float32"
            and abs(channel.gain) <= MOST_GAIN
            and abs(channel.offset) <= MOST_OFFSET
        )
    low, high = INTEGER_TYPES[channel.type]
    bits = (high - low).bit_length()
    return -bits < channel.gain <= 0 and low >> -channel.gain <= channel.offset <= high >> -channel.gain


def _can_be_measured(measure: Measure, stream: Stream) -> bool:
    channels = range(len(stream.channels))
    if not (0 <= measure.octave < 16 and measure.frame in (FRAMES if measure.kind in BANDS else (0,))):
        return False
    places = {
        "amplitude": range(LOWEST_LEVEL, HIGHEST_LEVEL + 1),
        **dict.fromkeys(BANDS, range(1, measure.frame // 2 + 1)),
        "value": range(sum(map(measure.terms, stream.parts))),
        "agreement": channels,
        "lead": channels,
    }
    return (
        measure.channel in channels
        and measure.at in places.get(measure.kind, (0,))
        and measure.terms(stream.part) > 0
        and 0 <= measure.term_shift < 16
        and 0 <= measure.shift < 31
        and abs(measure.low) <= (0 if measure.kind in LOGARITHMIC else 2**30)
    )


def _can_be_saved(label: Label | None) -> bool:
    if isinstance(label, float):
        return math.isfinite(label)
    return not isinstance(label, int) or -(2**63) <= label < 2**64


def _are_ordinary(values: tuple[float, ...]) -> bool:
    return sum(map(abs, values)) <= _LARGEST_VALUE  # False for NaN too
