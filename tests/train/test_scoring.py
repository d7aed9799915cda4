"""A reported score is what new data would give: no flattery, and no undue gloom."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from treegen import InputError
from treegen.tables import Table, read_table
from treegen.train import Settings, plan_job, train
from treegen.train.dependence import examine


def table_of(x, y, **structure):
    features = pd.DataFrame(x).rename(columns="c{}".format).reset_index(drop=True)
    return Table(features, pd.Series(np.asarray(y), name="state"), **structure)


def coins(sources, each, jitter=0.0, columns=4, seed=0):
    """Rows round random points, each of which has a coin for its label. Nothing can be learnt."""
    random, owners = np.random.default_rng(seed), np.repeat(np.arange(sources), each)
    x = random.normal(size=(sources, columns))[owners] + jitter * random.normal(size=(len(owners), columns))
    return x, random.choice(["ok", "bad"], sources)[owners], owners


def walk(count, columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(count, columns)).cumsum(axis=0)


def shuffled(x, y):
    order = np.random.default_rng(1).permutation(len(y))
    return x[order], y[order]


def structure_of(table):
    return examine(table, plan_job(table.label, Settings())).structure


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_copies_of_a_row_stay_on_one_side(model):
    settings = Settings(model=model, hold_out="shuffle", trees=None if model == "tree" else 5)
    scores = train(table_of(*shuffled(*coins(200, 8)[:2])), settings).evaluation
    assert scores.accuracy < 0.7 and "copies" in scores.method


def test_copies_do_not_flatter_a_regression():
    x, _, owners = coins(100, 8)
    assert train(table_of(x, np.random.default_rng(2).normal(size=100)[owners])).evaluation.r2 < 0.1


@pytest.mark.parametrize(("columns", "jitter"), [(1, 0), (2, 0.001), (4, 0.02), (40, 0.1)])
def test_near_copies_are_found_wherever_they_lie(columns, jitter):
    x, y, owners = coins(150, 6, jitter, columns)
    order = np.random.default_rng(1).permutation(len(y))
    copies = pd.Series(structure_of(table_of(x[order], y[order])).copies)
    assert (copies.groupby(owners[order]).nunique() == 1).mean() > 0.97
    assert copies.nunique() > 120


@pytest.mark.parametrize("change", ["tag", "noise", "blanks", "jitter"])
def test_copies_that_differ_in_part_stay_on_one_side(change):
    x, y, _ = coins(300, 8, jitter=0.2 * (change == "jitter"), columns=5)
    random = np.random.default_rng(2)
    x = {
        "tag": np.c_[x, np.arange(len(x)) % 8],
        "noise": np.c_[x, random.normal(size=len(x))],
        "blanks": np.where(random.random(x.shape) < 0.15, np.nan, x),
    }.get(change, x)
    assert train(table_of(*shuffled(x, y)), Settings(hold_out="folds")).evaluation.accuracy < 0.6


def test_recipes_tested_at_several_ages_are_sets_and_no_log():
    random, recipes = np.random.default_rng(0), np.zeros((200, 3))
    for place in range(1, 200):
        recipes[place] = 0.7 * recipes[place - 1] + random.normal(size=3)
    x = np.c_[recipes.repeat(4, axis=0), np.tile([3, 7, 28, 90], 200)]
    scores = train(table_of(x, x[:, 0] + np.log(x[:, 3]))).evaluation
    assert scores.method.endswith(
        "shuffled rows, keeping copies and near copies together (800 rows count as 200)"
    )
    assert scores.r2 > 0.9 and scores.comparison is None


def test_an_oversampled_class_is_not_recalled_from_its_own_copies():
    x = np.random.default_rng(0).integers(0, 6, (620, 5))
    rows = np.r_[:600, np.random.default_rng(1).integers(600, 620, 600)]
    assert train(table_of(x[rows], rows >= 600)).evaluation.classes[1].recall < 0.4


def test_a_table_of_switches_repeats_its_rows_by_nature():
    random = np.random.default_rng(0)
    x = random.integers(0, 9, (2000, 2))
    table = table_of(x, random.integers(0, 2, (9, 9))[x[:, 0], x[:, 1]])
    assert train(table).evaluation.accuracy > 0.95
    scores = train(table.rows(np.arange(2000) < 1500), test=table.rows(np.arange(2000) >= 1500)).evaluation
    assert scores.rows == 500 and scores.accuracy > 0.95
    with pytest.raises(InputError, match="also training rows"):
        train(table, test=table)


def test_a_state_that_much_of_a_class_rests_in_is_no_copy():
    x = np.random.default_rng(0).normal(size=(600, 3))
    y = x[:, 0] > 1
    x[:200], y[:200] = 0, True
    assert train(table_of(x, y)).evaluation.accuracy > 0.95


def test_test_rows_that_are_training_rows_are_left_out():
    x, y, _ = coins(300, 1)
    table = table_of(x[:200], y[:200])
    scores = train(table, Settings(prune=False), test=table_of(x[50:], y[50:])).evaluation
    assert scores.rows == 100 and scores.accuracy < 0.65
    assert "leaves out 150 test rows" in scores.caveats[0]
    for copy in (x[:150], x[:150] + 0.001 * np.random.default_rng(1).normal(size=(150, 4))):
        with pytest.raises(InputError, match="All 150 rows of `test` are also training rows"):
            train(table, test=table_of(copy, y[:150]))


def test_groups_are_held_out_whole():
    x, y, owners = coins(30, 20, jitter=0.3, columns=8)
    order = np.random.default_rng(1).permutation(len(y))
    table = table_of(x[order], y[order])
    assert train(table).evaluation.accuracy > 0.75
    scores = train(replace(table, groups=pd.Series(owners[order], name="machine"))).evaluation
    assert scores.method == "5-fold cross-validation on whole groups of 'machine'"
    assert scores.accuracy < 0.65 and scores.interval[1] - scores.interval[0] > 0.2


@pytest.mark.parametrize("groups_of_each_class", [(1, 1, 1), (2, 2, 2), (1, 3, 2)])
@pytest.mark.parametrize("refit", [True, False])
def test_no_class_is_lost_by_holding_out_its_groups(groups_of_each_class, refit):
    y = np.repeat(np.repeat([0, 1, 2], groups_of_each_class), 40)
    x = np.random.default_rng(0).normal(size=(len(y), 2)) + 10 * y[:, None]
    scores = train(
        table_of(x, y, groups=pd.Series(np.arange(len(y)) // 40)), Settings(refit=refit)
    ).evaluation
    assert [own.recall for own in scores.classes] == [1, 1, 1]


def test_recordings_are_held_out_whole_where_each_class_can_spare_one():
    x, _, owners = coins(8, 30, jitter=0.3)
    table = table_of(x, owners % 2, recordings=owners)
    assert train(table).evaluation.method == "5-fold cross-validation on whole recordings"
    assert "recordings" not in train(replace(table, recordings=owners // 7)).evaluation.method


@pytest.mark.parametrize("count", [60, 1500])
def test_a_recording_needs_no_clock_and_gets_both_figures(count):
    x = walk(count, 5)
    table = table_of(x[:, 1:], x[:, 0])
    scores = train(table).evaluation
    assert scores == train(replace(table, ordered=True)).evaluation
    assert scores.r2 < 0.5 < scores.comparison.r2
    assert f"R2 {scores.comparison.r2:.3f}" in scores.caveats[0]
    assert json.loads(json.dumps(scores.as_json()))["comparison"]["r2"] == scores.comparison.r2


@pytest.mark.parametrize("disorder", ["shuffled", "reversed", "sorted"])
def test_blocks_follow_the_clock_and_not_the_file(disorder):
    log = pd.DataFrame(walk(1500, 4), columns=list("abcy"))
    log.insert(0, "timestamp", pd.date_range("2024", periods=len(log), freq="min"))
    other = {
        "shuffled": log.sample(frac=1, random_state=0),
        "reversed": log[::-1],
        "sorted": log.sort_values("y"),
    }
    in_order, scores = (train(read_table(rows)).evaluation for rows in (log, other[disorder]))
    assert scores.r2 == pytest.approx(in_order.r2) and scores.r2 < 0.5


def test_a_clock_that_starts_again_does_not_mix_its_logs():
    log = pd.DataFrame(walk(1500, 4), columns=list("abcy"))
    log.insert(0, "time_s", np.arange(1500) % 500)
    (fold,) = structure_of(read_table(log)).split().folds
    assert fold.test.tolist() == list(range(1125, 1500))


@pytest.mark.parametrize("in_turn", [True, False])
def test_any_number_of_sensors_may_share_a_log(in_turn):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 12, 4)).cumsum(axis=0).reshape(-1, 4)
    y = random.choice(["ok", "bad"], (5, 12)).repeat(40, axis=0).ravel()
    order = np.argsort(np.arange(len(y)) + (0 if in_turn else 24 * random.random(len(y))))
    scores = train(table_of(x[order], y[order])).evaluation
    assert scores.accuracy < 0.7 < scores.comparison.accuracy


def test_a_sensor_that_only_drifts_up_is_not_taken_for_sorting():
    scores = train(table_of(np.abs(walk(120, 1)).cumsum(), np.arange(120) // 20 % 3)).evaluation
    assert scores.accuracy < 0.6 < 0.85 < scores.comparison.accuracy


def test_a_log_with_a_running_total_or_of_sensors_in_turn_is_still_a_log():
    x = walk(900)
    assert structure_of(table_of(np.c_[np.abs(x[:, 0]).cumsum(), x[:, 1]], x[:, 2])).ordered
    in_turn = np.stack([walk(300, seed=seed) for seed in range(3)], axis=1).reshape(900, 3)
    assert structure_of(table_of(in_turn[:, :2], in_turn[:, 2])).ordered


@pytest.mark.parametrize("jitter", [0.05, 0.3])
def test_groups_with_no_name_are_told_by_their_runs(jitter):
    assert train(table_of(*coins(60, 30, jitter)[:2])).evaluation.accuracy < 0.7


@pytest.mark.parametrize("count", [100, 3000])
@pytest.mark.parametrize("quantity", [False, True])
@pytest.mark.parametrize("by", [[], ["y"], [0], ["y", 0], ["level", 1]])
def test_a_table_that_is_merely_sorted_is_no_log(by, quantity, count):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(count, 3)) + 2 * random.normal(size=(count, 1)))
    frame["level"] = frame[2].round() // 3
    frame["y"] = frame[0] + frame[1] if quantity else frame[0] + frame[1] > 0
    frame = frame.sort_values(by, ascending=False)
    structure = structure_of(table_of(frame.drop(columns="y"), frame["y"]))
    assert not structure.ordered and len(set(structure.copies)) == count


@pytest.mark.parametrize("name", ["iris", "wine", "diabetes"])
def test_the_example_tables_are_no_logs(name):
    assert not structure_of(read_table([Path(__file__).parents[2] / "examples" / f"{name}.csv"])).ordered


def test_an_enumeration_is_no_log():
    x = np.array(list(itertools.product([3, 1, 2, 0], repeat=5)))
    assert not structure_of(table_of(x, x.sum(axis=1) > 7)).ordered
    sweep = np.array(list(itertools.product(np.linspace(0, 1, 20), np.linspace(0, 1, 20), [5, 1, 3])))
    assert not structure_of(table_of(sweep, sweep.prod(axis=1))).ordered


@pytest.mark.parametrize("quantity", [False, True])
def test_a_column_that_gives_the_label_away_is_named(quantity):
    x = np.random.default_rng(0).normal(size=(300, 3))
    y = x[:, 0] + x[:, 1] if quantity else np.digitize(x[:, 0] + x[:, 1], [-1, 1]).astype(str)
    honest = table_of(x, y)
    leak = 1.8 * y + 32 if quantity else pd.Categorical(np.char.add(y, np.where(x[:, 2] > 0, "a", "b")))
    said = train(replace(honest, features=honest.features.assign(code=leak))).notes
    assert "gives the label away: 'code'." in said[-1].replace('"', "'")
    assert not any("away" in note for note in train(honest).notes)


def test_few_rows_get_an_interval_in_words_and_many_do_not():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    y = x[:, 0] > 0
    few = train(table_of(x[:200], y[:200]), test=table_of(x[200:210], y[200:210])).evaluation
    assert few.accuracy == 1 and few.interval == pytest.approx(
        (0.7225, 1), abs=1e-4
    )  # Wilson's, for 10 of 10
    assert "from 72% to 100%" in few.caveats[0]
    assert train(table_of(x, y)).evaluation.caveats == ()
