"""Fitting stream models to arrays."""

import numpy as np
import pandas as pd
import pytest

import treegen
from tests.support.streams import tones
from treegen import InputError
from treegen.budget.sizing import Meter
from treegen.layouts.stream import stream_price
from treegen.model import dumps

RECORDINGS, LABELS, GROUPS = tones()


def accuracy(model, seed=1):
    recordings, labels, _ = tones(seed=seed)
    return np.mean([model.predict(own) == label for own, label in zip(recordings, labels, strict=True)])


def test_it_learns_tones_with_few_measures_and_the_same_each_time():
    model, again = (
        treegen.fit_stream(RECORDINGS, LABELS, window=64, hop=32, groups=GROUPS) for _ in range(2)
    )
    assert accuracy(model) > 0.97
    assert len(model.predict(RECORDINGS[0])) == (400 - 64) // 32 + 1
    assert len(model.stream.measures) < 6
    assert dumps(model) == dumps(again)


def test_one_tree_reads_only_named_measures():
    frames = [pd.DataFrame(own / 1000, columns=["sound", "noise"]) for own in RECORDINGS]
    model = treegen.fit_stream(frames, LABELS, window="0.64s", rate=100, model="tree")
    assert (len(model.trees), model.stream.window, model.stream.hop) == (1, 64, 32)
    assert all(feature.name.startswith("sound ") for feature in model.features)
    assert set(model.predict(frames[2][["noise", "sound"]])) == {"fast"}


def test_limits_hold_for_the_whole_pipeline():
    limits = {"cycles": 2600, "flash": 1500}
    chance = np.random.default_rng(0)
    noisy = [(own + chance.normal(0, 1500, own.shape)).astype(np.int16) for own in RECORDINGS]
    free, held = (
        treegen.fit_stream(noisy, LABELS, window=64, chip="cortex-m0plus", **own) for own in ({}, limits)
    )
    size = Meter(held.budget, held.encode(noisy[0])).measure(held)
    assert size.simulated
    assert size.cycles <= 2600 < stream_price(free.stream).cycles
    assert size.flash <= 1500


def test_a_limit_too_small_for_linear_scores_gets_one_tree():
    model = treegen.fit_stream(RECORDINGS, LABELS, window=64, flash=330, chip="cortex-m0plus")
    assert (len(model.trees), model.stream.discriminants) == (1, None)
    assert accuracy(model) > 0.9


def test_a_quantity_is_estimated():
    chance = np.random.default_rng(0)
    sizes = chance.uniform(1, 9, 80)
    recordings = [chance.normal(1000, size, 256) for size in sizes]
    model = treegen.fit_stream(recordings[:60], sizes[:60], window=128)
    assert np.abs([model.predict(own).mean() for own in recordings[60:]] - sizes[60:]).mean() < 0.4


def test_an_anomaly_model_flags_gross_faults_and_few_normal_windows():
    model = treegen.fit_stream(tones(takes=12)[0][::3], window=64, model="anomaly")
    normal, _, fast = tones(takes=1, seed=5)[0]
    spiky = normal + 3000 * (np.arange(400) % 30 == 0)[:, None] * [0, 1]
    for faulty in (fast, normal + np.array([0, 2000]), normal * [1, 0], spiky):
        assert (model.predict(faulty) == "anomaly").all()
    assert np.mean([model.predict(own) == "anomaly" for own in tones(takes=12, seed=5)[0][::3]]) < 0.05


def test_the_window_is_as_short_as_the_classes_allow():
    chance = np.random.default_rng(0)
    sizes = [100, 135] * 8  # so alike that a short window cannot tell
    recordings = [chance.normal(0, size, 1500).astype(np.int16) for size in sizes]
    assert treegen.fit_stream(recordings, sizes).stream.window >= 128
    assert treegen.fit_stream(RECORDINGS, LABELS).stream.window <= 32


@pytest.mark.parametrize("hop", [1, 7, 50])
def test_any_hop_keeps_the_accuracy(hop):
    assert accuracy(treegen.fit_stream(RECORDINGS, LABELS, window=50, hop=hop)) > 0.97


def bursts(lead_in, seed):
    """Return gestures of two shapes that die away, on a board that lies in any direction."""
    chance, time = np.random.default_rng(seed), np.arange(48 - lead_in)
    found = []
    for turn in (1, -1) * 12:
        wave = 3000 * np.exp(-time / 5) * np.array([np.cos(time / 2), turn * np.sin(time / 2), 0 * time])
        gravity = chance.normal(size=3)
        rest = chance.normal(500 * gravity / np.linalg.norm(gravity), 4, (48, 3))
        found.append((rest + np.pad(wave.T, [(lead_in, 0), (0, 0)])).astype(np.int16))
    return found, ["left", "right"] * 12


@pytest.mark.parametrize("lead_in", [0, 9])
def test_bursts_get_a_trigger_that_is_silent_at_rest_and_aligns_each_gesture(lead_in):
    model = treegen.fit_stream(*bursts(lead_in, seed=0), window=48)
    assert model.stream.hop == 48
    for gesture, label in zip(*bursts(lead_in, seed=0), strict=True):
        rest = np.tile(gesture[-2:], (50, 1))
        log = np.vstack([rest, gesture, rest])
        assert model.stream.bursts(rest) == []
        assert model.stream.bursts(log) == [100 + lead_in]
        assert model.predict(log[100 + lead_in :])[0] == label


def test_steady_signals_cut_to_one_window_get_no_trigger():
    recordings, labels, _ = tones(takes=8, samples=64)
    assert treegen.fit_stream(recordings, labels, window=64).stream.trigger is None


def test_strange_windows_are_not_familiar():
    model = treegen.fit_stream(RECORDINGS, LABELS, window=64)
    assert model.stream.is_familiar(model.encode(tones(seed=1)[0][0])).mean() > 0.9
    assert not model.stream.is_familiar(model.encode(np.zeros((200, 2), dtype=int))).any()


def test_short_recordings_and_lone_ones_give_a_model_and_the_reason():
    with pytest.warns(UserWarning, match="Left out 1 of the 13 recordings"):
        treegen.fit_stream([*RECORDINGS, RECORDINGS[0][:10]], [*LABELS, "slow"], window=64)
    with pytest.warns(UserWarning, match="'slow', 'steady', 'fast' is one recording"):
        assert accuracy(treegen.fit_stream(RECORDINGS[:3], LABELS[:3], window=32)) > 0.6


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"hop": 65}, "`hop` is 65 samples and `window` is 64"),
        ({"window": 401}, "longest recording of 'slow' has 400 samples"),
        ({"window": 40_000}, "the limit is 32,000"),
        ({"flash": 40, "model": "tree"}, "No stream model fits in 40 bytes of flash"),
        ({"labels": None}, "Give `labels`"),
        ({"window": 2}, "4 samples or more"),
        ({"window": "2s"}, "no clock. Give `rate`"),
        ({"window": "soon"}, "a time such as 2s"),
        ({"labels": LABELS[1:]}, "Give `labels` one value for each"),
        ({"labels": ["on"] * 12}, "only one class"),
        ({"recordings": [*RECORDINGS[:11], RECORDINGS[11][:, :1]]}, "Recording 12 has the channels"),
        ({"recordings": []}, "a list of arrays or frames"),
        ({"recordings": [np.full((99, 1), "a")] * 12}, "holds text"),
    ],
)
def test_bad_input_gets_one_clear_message(changes, words):
    with pytest.raises(InputError, match=words):
        treegen.fit_stream(**{"recordings": RECORDINGS, "labels": LABELS, "window": 64} | changes)
