"""Turning a float into an integer once, where an ensemble's trees would test it many times over.

The integer is never negative, except for a missing value. So a signed comparison sends missing values
left and an unsigned one sends them right, and no split needs a test for NaN.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from treegen.layouts.branches import Branches, interval_tree
from treegen.layouts.conditions import PreparedTest
from treegen.layouts.costs import PRICES, Cost, Prices
from treegen.layouts.parts import Signature, narrowest, native_bits
from treegen.model import Feature, Model, Threshold
from treegen.targets import Options

_MOST_BINS = 2**15 - 1  # an AVR compares them as an int
_WORTH_OF_FLASH = 0.3  # 1% of the code is worth this many percent of the time


@dataclass(frozen=True)
class PreparedReading:
    test: PreparedTest
    cost: Cost
    search: Branches | None = None
    """Finds the reading's bin. Without one, its magnitude serves: its own bits, or 0 if it is negative."""

    @property
    def type(self) -> str:
        return self.search.signature.type if self.search else "int32"


def choose_prepared(
    model: Model, options: Options, whole: Cost, traffic: float, share_run: float
) -> dict[int, PreparedReading]:
    """Prepare each feature for which that pays, in time or, at little cost in time, in flash.

    `whole` is the cost with none prepared. `traffic` is the share of samples that get as far as the
    trees, and `share_run` the share of the trees that such a sample goes through.
    """
    limits, splits, tests = defaultdict[int, set[float]](set), Counter[int](), defaultdict[int, float](float)
    for tree in model.trees:
        for node, share in zip(tree.nodes, tree.shares, strict=True):
            if isinstance(node, Threshold) and node.limit < math.inf:
                limits[node.feature].add(node.limit + 0.0)
                splits[node.feature] += 1
                tests[node.feature] += share * share_run

    def burden(feature: int, once: Cost, test: Cost) -> float:
        cycles, flash = once.cycles + test.cycles * tests[feature], once.flash + test.flash * splits[feature]
        return traffic * cycles / whole.cycles + _WORTH_OF_FLASH * flash / whole.flash

    chosen = {}
    for feature in sorted(index for index in limits if model.features[index].type == "float32"):
        least = burden(feature, Cost(0, 0), PRICES[options.chip].float_test)
        for form in _forms(model.features[feature], sorted(limits[feature]), PRICES[options.chip]):
            if (own := burden(feature, form.cost, form.test.price)) < least:
                chosen[feature], least = form, own
    return {feature: _with_search(form, model, feature, options) for feature, form in chosen.items()}


def _forms(feature: Feature, limits: Sequence[float], prices: Prices) -> Iterator[PreparedReading]:
    if limits[0] >= 0 and not feature.missing:
        yield PreparedReading(PreparedTest(prices.magnitude_test, None), prices.magnitude)
    if len(limits) < _MOST_BINS:
        # Only one test asks whether the reading is missing, so the rest cost about what a magnitude's do.
        flash = (prices.magnitude_test + prices.answer).flash * len(limits)
        cost = prices.magnitude * 2 + Cost(flash, prices.search_step * math.log2(len(limits) + 1))
        yield PreparedReading(
            PreparedTest(prices.bin_test, {limit: place for place, limit in enumerate(limits)}), cost
        )


def _with_search(form: PreparedReading, model: Model, index: int, options: Options) -> PreparedReading:
    """A search has a node for each limit, so it is built only once its form has been chosen."""
    if not form.test.bins:
        return form
    limits = list(form.test.bins)
    purpose = f"How many of its limits {model.features[index].name} is above, or -1 if it is missing."
    own_type = narrowest(-1, len(limits), native_bits(options.chip))
    signature = Signature(f"bin_{index}", "number", purpose, own_type, stays_apart=True)
    tree = interval_tree(index, limits, range(len(limits) + 1), -1)
    return replace(form, search=Branches(signature, tree, model.features, options))
