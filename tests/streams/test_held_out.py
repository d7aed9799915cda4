"""Training on a table of samples, and the score that is reported."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.streams import tones
from treegen import InputError
from treegen.streams import split_recordings, train_stream
from treegen.streams.preparing import prepare
from treegen.streams.recordings import join_recordings
from treegen.tables import Table
from treegen.train import Settings


def log(**settings):
    table = join_recordings(*tones(**settings))
    return replace(table, features=table.features.set_axis(["a", "b"], axis=1).astype(float), recordings=None)


def test_a_log_is_scored_on_whole_groups_with_its_debounce():
    trained = train_stream(log(), 64)
    assert "whole groups" in trained.evaluation.method
    assert trained.evaluation.accuracy > 0.95
    assert [channel.type for channel in trained.model.stream.channels] == ["int16", "int16"]
    assert np.mean(trained.model.predict(trained.windows) == trained.label) > 0.97
    assert (trained.debouncing.patience, trained.debouncing.delay) == (3, 64)
    assert trained.familiar > 0.7


def test_a_debounce_outvotes_stray_answers():
    chance = np.random.default_rng(0)
    recordings = [chance.normal(0, size, (600, 1)) for size in (1, 1.5) * 2]
    found = train_stream(join_recordings(recordings, ["low", "high"] * 2, None), 16, 16).debouncing
    assert found.accuracy > found.plain_accuracy + 0.02


def test_a_test_file_is_cut_at_the_hop():
    trained = train_stream(log(), 64, test=log(seed=1, takes=2).rows(np.arange(2400) < 1230))
    assert "Left out 1 of the 4 test recordings" in trained.evaluation.caveats[0]
    assert any("only 4 of the groups" in note for note in trained.notes)
    assert (trained.evaluation.rows, trained.evaluation.method) == (33, "the test file")


def test_labels_that_only_tell_recordings_apart_score_as_chance():
    chance = np.random.default_rng(0)
    recordings = [chance.normal(chance.normal(0, 300), 50, (100, 1)) for _ in range(40)]
    trained = train_stream(join_recordings(recordings, ["a", "b"] * 20, None), 32)
    assert trained.evaluation.accuracy < 0.7


@pytest.mark.parametrize("takes", [1, 4])
def test_no_sample_lies_on_both_sides_of_a_split_or_under_two_labels(takes):
    table = replace(log(takes=takes), groups=None)
    windows = prepare(table, 48, 6, Settings(model="boosting"), None).windows
    places = windows.starts[:, None] + np.arange(48)
    assert (np.asarray(table.label)[places] == np.asarray(windows.label)[:, None]).all()
    for fold in windows.structure.split().folds:
        assert not np.intersect1d(places[fold.fit], places[fold.test]).size


def test_gaps_part_recordings_and_an_uneven_rate_is_reported():
    steps = np.r_[np.full(300, 0.01), 2.0, np.full(299, 0.01)]
    found = split_recordings(Table(pd.DataFrame({"x": np.zeros(600)}), times=np.cumsum(steps)))
    assert (found.bounds.tolist(), found.rate, found.samples("window", "250ms")) == ([0, 300, 600], 100, 25)
    assert found.notes == ("The clock has 1 gap. No window crosses one.",)
    uneven = split_recordings(replace(found.table, times=np.cumsum(np.repeat([0.01, 0.02], 300))))
    assert "uneven, from 50 to 100" in uneven.notes[0]


def test_a_clock_of_whole_seconds_gives_the_rate_and_no_note():
    found = split_recordings(Table(pd.DataFrame({"x": np.zeros(5000)}), times=np.arange(5000) // 50 * 1.0))
    assert (found.rate, found.notes) == (pytest.approx(50, rel=0.02), ())


def test_a_quantity_that_keeps_moving_is_taken_at_the_end_of_each_window():
    speed = 5 + 3 * np.sin(np.arange(5000) / 300)
    shaking = pd.DataFrame({"x": np.random.default_rng(0).normal(0, speed)})
    assert train_stream(Table(shaking, pd.Series(speed, name="speed")), 64).evaluation.r2 > 0.8


def test_recordings_at_different_rates_are_refused():
    times, owners = np.cumsum(np.repeat([0.005, 0.02, 0.005], 100)), np.repeat([0, 1, 2], 100)
    with pytest.raises(InputError, match="Recording 2 has 50 samples a second"):
        split_recordings(Table(pd.DataFrame({"x": np.zeros(300)}), recordings=owners, times=times))
