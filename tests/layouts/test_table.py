"""Every way of storing a table gives the model's answers, whichever the prices would choose."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treegen
from tests.support.models import KINDS, balanced_tree, floats, random_model, with_a_shortcut
from tests.support.trials import Trial, faults
from treegen.chips import Target
from treegen.layouts import Options, plan
from treegen.layouts.table import Thrift
from treegen.layouts.table.decimals import Decimals, find_decimals
from treegen.model import Model
from treegen.model.floats import rank, ranks


@cache
def sensor_forest(seed):
    """Readings with few decimals, and leaves that hold the shares of a few rows."""
    rng = np.random.default_rng(seed)
    x = np.round(rng.normal(20 * (seed % 2), 3, (400, 3)), seed % 5 + 1).astype(np.float32)
    x[:, 2] += np.float32(rng.random(400) * (seed % 3 == 0))
    y = (x.sum(axis=1) + rng.normal(0, 2, 400)) // 3 % 4
    kind = RandomForestRegressor if seed % 4 == 3 else RandomForestClassifier
    model = treegen.convert(kind(4, max_leaf_nodes=30, random_state=0).fit(x, y))
    return replace(model, named=seed % 4 == 1)


def at_whim(monkeypatch, seeds, language, chip):
    """Generate each model with every choice made by chance."""
    entries = []
    for seed in seeds:
        rng = random.Random(seed)
        monkeypatch.setattr(Thrift, "choose", lambda _, choices, rng=rng: rng.choice(choices))
        model = random_model(seed, KINDS[seed % len(KINDS)]) if seed % 3 else sensor_forest(seed // 3)
        trial = Trial(f"m{seed}", model)
        entries.append((trial, trial.code(language, Options(chip, layout="packed"))))
    return entries


@pytest.mark.parametrize(
    ("language", "chip", "target", "seeds"),
    [
        ("c", "generic", Target(level="-O0", sanitize=True), range(15)),
        ("rust", "generic", Target(level="-O0", sanitize=True), range(15, 27)),
        ("cpp", "avr", Target("avr"), range(27, 34)),
    ],
)
def test_every_way_of_storing_a_table_answers_rightly(monkeypatch, language, chip, target, seeds):
    entries = at_whim(monkeypatch, seeds, language, chip)
    assert faults(entries, target, most_rows=60 if chip == "avr" else None) == []


def test_chance_tries_every_way(monkeypatch):
    entries = at_whim(monkeypatch, range(7), "c", "generic")
    kept = [own.records for _, code in entries for own in code.plan.program.routines if own.kind == "table"]
    ways = (
        lambda own: own.grain.unit == 8,
        lambda own: own.scans,
        lambda own: own.limits.is_ragged,
        lambda own: own.keys.decimals is not None,
        lambda own: own.keys.in_place,
    )
    assert [set(map(way, kept)) for way in ways] == [{False, True}] * len(ways)


@pytest.mark.parametrize("digits", range(1, 6))
def test_decimal_keys_never_fall_as_the_float_rises(digits):
    edges = np.arange(255)[:, np.newaxis] << 23
    places = np.unique([*(edges + np.arange(-40, 41)).ravel(), *range(rank(3.9), rank(4.1))]).clip(0)
    assert (np.diff(Decimals(digits).keys(np.concatenate([-places[::-1], places]))) >= 0).all()


@pytest.mark.parametrize("digits", range(1, 5))
def test_limits_midway_between_decimal_readings_are_stored_as_steps(digits):
    readings = np.float32(np.arange(1000, 3000) / 10**digits).astype(float)
    decimals, fit = find_decimals(ranks((readings[1:] + readings[:-1]) / 2))
    assert (decimals.digits, fit.all()) == (digits, True)


def test_the_three_settings_trade_flash_for_time():
    trees = tuple(balanced_tree(4, 8, lambda rng: np.eye(3)[rng.integers(3)], seed) for seed in range(3))
    model = Model(floats(4), trees, (0.0,) * 3, ("a", "b", "c"), divisor=3, named=False)
    settings = ("speed", "table"), ("size", "table"), ("size", "packed")
    quick, small, densest = (plan(model, Options("cortex-m0plus", *own)) for own in settings)
    assert quick.flash > small.flash > densest.flash
    assert quick.cycles < small.cycles < densest.cycles


@pytest.mark.parametrize(("language", "seeds"), [("c", range(12)), ("rust", range(12, 24))])
def test_a_table_with_its_busiest_parts_as_branches_answers_rightly(language, seeds):
    trials = [Trial(f"m{seed}", random_model(seed, KINDS[seed % len(KINDS)])) for seed in seeds]
    entries = [(own, own.code(language, Options(layout="table", branch_flash=200))) for own in trials]
    assert faults(entries, Target(level="-O0")) == []
    programs = [code.plan.program for _, code in entries]
    assert any(own.busy for own in programs)
    assert any(own.ensemble and len(own.ensemble.terms) > 1 for own in programs)


def test_a_shortcut_goes_before_a_table_too():
    trial = Trial("m", with_a_shortcut("votes"))
    code = trial.code("c", Options(layout="table"), tuned=True)
    assert code.plan.program.defers and code.plan.program.ensemble.terms[0].routine.kind == "table"
    assert faults([(trial, code)], Target()) == []
