"""Which layout is chosen, and which are refused."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from tests.support.models import KINDS, balanced_tree, floats, pump_tree, random_model
from treegen import InputError, chips
from treegen.emit import backend, generate
from treegen.layouts import Options, plan
from treegen.model import Feature, Leaf, Model, Switch, Tree
from treegen.targets import LAYOUTS


def classifier(depth, trees=1):
    grown = (balanced_tree(4, depth, lambda rng: np.eye(3)[rng.integers(3)], seed) for seed in range(trees))
    return Model(floats(4), tuple(grown), (0.0,) * 3, ("a", "b", "c"), divisor=trees, named=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_forced_layout_is_the_one_used(layout):
    chosen = plan(pump_tree(), Options(layout=layout))
    assert chosen.layout == layout
    assert chosen.program.predict.kind == {"plain": "branches", "packed": "table"}.get(layout, layout)


def test_speed_gives_branches_that_a_person_can_read():
    assert plan(classifier(6), Options()).layout == "branches"


def test_speed_gives_a_lookup_for_many_trees_on_few_inputs():
    rng, features = (
        np.random.default_rng(0),
        tuple(Feature(name, "category", ("x", "y", "z")) for name in "ab"),
    )
    trees = (
        Tree((Switch(n % 2, (0, 1, 2, 3)), *(Leaf((v,)) for v in rng.normal(size=4).tolist())))
        for n in range(30)
    )
    assert plan(Model(features, tuple(trees), (0.0,), (0, 1), link="sigmoid"), Options()).layout == "lookup"


def test_speed_gives_up_branches_that_no_avr_could_hold():
    forest = classifier(9, 16)
    assert plan(forest, Options("cortex-m3")).layout == "branches"
    assert plan(forest, Options("avr")).layout in ("table", "packed")


@pytest.mark.parametrize("kind", KINDS)
def test_size_picks_about_the_smallest_estimate(kind):
    model, sizes = random_model(3, kind, most_splits=20, most_trees=4), []
    for layout in LAYOUTS:
        with suppress(InputError):
            sizes.append(plan(model, Options("avr", "size", layout)).flash)
    assert plan(model, Options("avr", "size")).flash <= 1.1 * min(sizes)


def test_size_is_really_smaller_than_speed():
    codes = [generate(classifier(8), options=Options("cortex-m0plus", goal)) for goal in ("size", "speed")]
    small, fast = (chips.flash_size(code, "cortex-m0plus") for code in codes)
    assert small < 0.7 * fast


def test_rust_on_avr_gets_branches_even_for_size():
    assert backend("rust").plan(classifier(8), Options("avr", "size")).layout == "branches"


@pytest.mark.parametrize(
    ("model", "options", "language", "cause"),
    [
        (pump_tree(), Options("avr", layout="table"), "rust", "tables in RAM"),
        (classifier(8), Options(layout="lookup"), "c", "too many for a lookup"),
        (random_model(1, "multi-output tree"), Options(layout="lookup"), "c", "one output"),
        (random_model(1, "multi-output forest"), Options(layout="lookup"), "c", "one output"),
        (
            replace(classifier(1), features=(*floats(3), Feature("ticks", "uint32"))),
            Options(),
            "c",
            'Use `inputs="struct"`',
        ),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_cause(model, options, language, cause):
    with pytest.raises(InputError, match=cause):
        backend(language).plan(model, options)


@pytest.mark.parametrize("option", ["chip", "optimize", "layout", "inputs"])
def test_an_unknown_option_is_refused_with_the_choices(option):
    with pytest.raises(InputError, match=r"'odd'\. Choose one of"):
        Options(**{option: "odd"})
