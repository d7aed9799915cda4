"""How the firmware passes a sample, and how the code reads each feature from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.layouts.branches import Branches, interval_tree
from treegen.layouts.parts import Signature, narrowest
from treegen.model import INTEGER_TYPES, UNKNOWN, Feature, FeatureType, Model, Rows, above, below
from treegen.model.floats import nearest
from treegen.model.wording import number
from treegen.passes import simplify
from treegen.targets import Options


@dataclass(frozen=True)
class Inputs:
    is_array: bool
    types: tuple[str, ...]
    """For each feature, the type that is passed."""
    features: tuple[Feature, ...]

    def access(self, index: int) -> Literal["plain", "cast", "decoded"]:
        """A category in an array is a bare number: a code to cast, or something to look up."""
        feature = self.features[index]
        if not (self.is_array and feature.is_category):
            return "plain"
        return "decoded" if feature.has_numeric_categories or self.types[index] == "float32" else "cast"

    def code_type(self, index: int) -> str:
        return narrowest(0, self.features[index].code_count)

    @property
    def are_special(self) -> bool:
        """Whether some feature is more than a plain number."""
        return any(feature.is_category or feature.missing for feature in self.features)

    def remark(self, index: int, is_used: bool) -> str:
        feature = self.features[index]
        if not is_used:
            return "never read"
        if feature.missing:
            low, high = map(number, feature.missing)
            return f"{low if low == high else f'{low} to {high}'} means missing"
        if self.is_array and feature.is_category:
            return "the category's own number" if feature.has_numeric_categories else "the category's code"
        return ""

    def pack(self, rows: Rows) -> NDArray[np.void]:
        """Lay rows out as they are passed, field after field, little-endian and without padding."""
        layout = np.dtype(
            [(f"f{index}", np.dtype(t).newbyteorder("<")) for index, t in enumerate(self.types)]
        )
        packed = np.empty(len(rows), dtype=layout)
        for index, column in enumerate(rows.T):
            by_value = self.is_array and self.features[index].has_numeric_categories
            packed[f"f{index}"] = self._category_values(index)[column.astype(np.intp)] if by_value else column
        return packed

    def _category_values(self, index: int) -> NDArray[Any]:
        labels = self.features[index].categories
        listed = [math.nan if label is None else float(label) for label in labels]
        taken = {math.floor(value) for value in listed if not math.isnan(value)}
        unlisted = min(set(range(len(taken) + 1)) - taken)
        return np.array([unlisted, *listed])


def choose_inputs(model: Model, options: Options) -> tuple[Model, Inputs]:
    """Return the inputs, and the model as it reads them: an array has one type for all its numbers."""
    if (options.inputs or ("struct" if model.named else "array")) == "struct":
        types = tuple(narrowest(0, f.code_count) if f.is_category else f.type for f in model.features)
        return model, Inputs(False, types, model.features)
    common = _common_type(model.features)
    features = tuple(f if f.is_category else replace(f, type=common) for f in model.features)
    if features != model.features:
        model = replace(model, features=features)
    return model, Inputs(True, (common,) * len(features), features)


def _common_type(features: Sequence[Feature]) -> FeatureType:
    numbers = {feature.type for feature in features if not feature.is_category}
    if not numbers and any(feature.has_numeric_categories for feature in features):
        numbers = {"float32"}
    types = [*numbers, *(_category_type(feature) for feature in features if feature.is_category)]
    if "float32" not in types:
        lows, highs = zip(*(INTEGER_TYPES[name] for name in types), strict=True)
        common = narrowest(min(lows), max(highs))
        fits_missing = np.dtype(common).itemsize < 4 or not any(feature.missing for feature in features)
        if common in INTEGER_TYPES and fits_missing:
            return cast(FeatureType, common)
    if not numbers & {"int32", "uint32"} and all(map(_floats_tell_apart, features)):
        return "float32"
    raise InputError('No one type holds all of these features exactly. Use `inputs="struct"`.')


def _category_type(feature: Feature) -> str:
    if not feature.has_numeric_categories:
        return "int8" if feature.code_count < 128 else "int16"
    values = [math.nan if label is None else float(label) for label in feature.categories]
    if not all(value % 1 == 0 and abs(value) < 2**31 - 1 for value in values):
        return "float32"
    return narrowest(min(-1, *map(int, values), 0), int(max([len(values), *values])))


def _floats_tell_apart(feature: Feature) -> bool:
    labels = [label for label in feature.categories if label is not None and not isinstance(label, str)]
    return len({nearest(label) for label in labels}) == len(labels)


def readers(model: Model, inputs: Inputs, options: Options) -> list[Branches]:
    """Plan the functions that stand between a raw input and the trees, for the few features that need one."""
    found = []
    for index in model.used_features:
        feature = model.features[index]
        if feature.missing:
            signature = Signature(f"missing_{index}", "flag", f"Whether {feature.name} is missing.")
            ranges, when_nan = [(*feature.missing, 1)], 1
        elif inputs.access(index) == "decoded":
            signature = Signature(
                f"category_{index}", "category", f"The category of {feature.name}.", feature=index
            )
            ranges = _category_ranges(feature)
            has_own_code = feature.has_numeric_categories and None in feature.categories
            when_nan = feature.categories.index(None) + 1 if has_own_code else UNKNOWN
        else:
            continue
        raw = list(model.features)
        raw[index] = Feature(feature.name, cast(FeatureType, inputs.types[index]))
        cuts = [cut for low, high, _ in ranges for cut in (below(low), high)]
        if raw[index].type != "float32":
            cuts = [cut for low, high, _ in ranges for cut in (math.ceil(low) - 1, math.floor(high))]
        answers = [0, *(answer for *_, code in ranges for answer in (code, 0))]
        tree = simplify(interval_tree(index, cuts, answers, when_nan), raw)
        found.append(Branches(signature, tree, raw, options))
    return found


def _category_ranges(feature: Feature) -> list[tuple[float, float, int]]:
    """List, in order, the closed range of numbers that stands for each code."""
    if not feature.has_numeric_categories:
        return [(code, code, code) for code in range(1, feature.code_count)]
    ranges = []
    for code, label in enumerate(feature.categories, start=1):
        if label is not None:
            low = high = float(label) if float(label) % 1 == 0 else nearest(float(label))
            if feature.rounding == "truncate" and low <= 0:
                low = above(low - 1)
            if feature.rounding == "floor" or (feature.rounding == "truncate" and high >= 0):
                high = max(high, below(high + 1))
            ranges.append((low, high, code))
    return sorted(ranges)
