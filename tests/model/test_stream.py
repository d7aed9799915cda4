"""The reference for window features."""

from dataclasses import replace

import numpy as np
import pytest

import treegen
from tests.support.streams import random_samples, random_stream_model
from treegen import InputError
from treegen.model import (
    Channel,
    Discriminants,
    Leaf,
    Measure,
    Model,
    Stream,
    Threshold,
    Tree,
    Trigger,
    dumps,
    in_units,
    with_stream,
)
from treegen.model.measures import Signals
from treegen.model.stream_units import edges, stream_features

TWO_PARTS = np.array([[[3, -1, 4, 1, -5, 9, 2, 6], [0, -2, 0, 1, 0, 3, 3, 5]]], dtype=np.int16)


@pytest.mark.parametrize(
    ("measure", "total"),
    [
        (Measure("mean", 0), 19),
        (Measure("mean", 0, octave=1), 1 + 2 + 2 + 4),
        (Measure("minimum", 0), -5),
        (Measure("maximum", 0, octave=1), 4),
        (Measure("range", 0), 14),
        (Measure("amplitude", 0, at=1), 2 + 2 + 3 + 0 + 6 + 8 + 1 + 5),
        (Measure("change", 0), 4 + 3 + 14 + 4),
        (Measure("change", 0, term_shift=2), 1 + 0 + 3 + 1),
        (Measure("peak change", 0), 14),
        (Measure("rises", 0), 2),
        (Measure("agreement", 0, at=1), 1 - 1 + 1 + 1),
        (Measure("lead", 0, at=0), 2),  # no term reaches from one part into the next
        (Measure("lead", 0, at=1), -2 + 0),
        (Measure("value", 0, octave=1, at=3), 4),
        (Measure("peak time", 0), 5),
        (Measure("trough time", 1), 1),
    ],
)
def test_each_measure_gives_the_total_worked_out_by_hand(measure, total):
    assert Signals(TWO_PARTS, part=4).totals(measure).tolist() == [total]


def test_a_band_reads_the_height_of_its_own_tone_in_the_channels_unit():
    bands = tuple(Measure("band", 0, at=cycles, frame=32, term_shift=6) for cycles in (5, 11))
    stream = Stream((Channel("mic", "float32", gain=10, unit="Pa"),), 256, 256, bands, rate=3200)
    own, other = stream.encode(2.5 * np.sin(2 * np.pi * 503 / 3200 * np.arange(256)))[0].astype(int)
    assert edges(stream, 0)[own] == pytest.approx(2.5, rel=0.2)
    assert edges(stream, 1)[other] < 0.3
    assert [feature.name for feature in stream_features(stream, ())] == [
        "mic band 500 Hz",
        "mic band 1100 Hz",
    ]


def test_a_logarithmic_code_starts_at_its_least_total():
    measure, totals = Measure("change", 0, shift=2), np.arange(2**21)
    codes, firsts = np.unique(measure.codes(totals), return_index=True)
    assert firsts.tolist() == [measure.least_total(code) for code in codes.tolist()]
    assert len(codes) == 256


def test_a_float_saturates_and_nan_is_the_usual_level():
    readings = np.array([101325.5, np.nan, np.inf, -1e30, 101324.99])
    assert Channel("p", "float32", 4, 101325 * 16).levels(readings).tolist() == [8, 0, 32767, -32768, -1]


@pytest.mark.parametrize("seed", range(12))
def test_an_answer_depends_on_its_window_alone(seed):
    stream = random_stream_model(seed).stream
    samples = random_samples(stream, stream.window + 5 * stream.hop + stream.hop - 1, seed)
    windows = np.array(
        [samples[start : start + stream.window] for start in range(0, 6 * stream.hop, stream.hop)]
    )
    assert np.array_equal(stream.encode(samples), np.vstack([stream.encode(own) for own in windows]))
    assert np.array_equal(stream.encode(samples), stream.encode(windows))


def test_a_recording_shorter_than_the_window_is_refused():
    model = random_stream_model(0, window=64)
    with pytest.raises(InputError, match="has 63 samples, and the model's window takes 64"):
        model.predict(random_samples(model.stream, 63))


@pytest.mark.parametrize("seed", range(8))
def test_a_stream_is_saved_whole_and_is_part_of_the_id(seed, tmp_path):
    model = random_stream_model(seed)
    model.save(tmp_path / "model.json")
    loaded = treegen.load(tmp_path / "model.json")
    assert (loaded, loaded.fingerprint) == (model, model.fingerprint)
    assert replace(model, stream=replace(model.stream, patience=9)).fingerprint != model.fingerprint


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"hop":32', '"hop":65', "hop from 1 to its window"),
        ('"window":64', '"window":640000', "the limit is 32,000"),
        ('"octave":0', '"octave":9', "do not allow"),
        ('"term_shift"', '"turn_shift"', "missing or unknown"),
        ('"threshold":', '"threshold":-', "trigger"),
    ],
)
def test_a_damaged_stream_is_refused(old, new, words, tmp_path):
    text = dumps(random_stream_model(1, window=64, hop=32, measures=9))
    assert old in text
    (tmp_path / "model.json").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=words):
        treegen.load(tmp_path / "model.json")


@pytest.mark.parametrize("seed", range(8))
def test_a_model_in_units_reaches_the_same_leaves(seed):
    model = random_stream_model(seed)
    rows = model.encode(random_samples(model.stream, 20 * model.stream.window, seed))
    shown, converted = in_units(model, rows)
    assert np.array_equal(shown.leaves(converted), model.leaves(rows))


def test_measures_that_nothing_reads_are_dropped():
    measures = tuple(Measure(kind, 0) for kind in ("mean", "range", "change"))
    scores = Discriminants(((0, 0, 3),), (0,), 2, 0.0, 1.0)
    stream = Stream((Channel("x"),), 8, 8, measures, scores)
    for read, kept in ((1, ["x range"]), (3, ["x change", "linear estimate"])):
        trees = (Tree((Threshold(read, 40.0, False), Leaf((0.0,)), Leaf((1.0,)))),)
        whole = Model(stream_features(stream, ()), trees, (0.0,), stream=stream)
        model, samples = with_stream(whole, stream), random_samples(stream, 800)
        assert [feature.name for feature in model.features] == kept
        assert np.array_equal(model.predict(samples), whole.predict(samples))


def test_a_trigger_sleeps_through_its_burst_and_a_debounce_waits_for_agreement():
    stream = Stream((Channel("x"),), 4, 4, trigger=Trigger((1,), (0,), 10), patience=2)
    assert stream.bursts([0, 10, 20, 0, -30, -10, 0, 0, 0, 9, 50, 0]) == [1, 5]
    assert "".join(stream.debounce([*"abaabbcb"])) == "aaaaabbb"
