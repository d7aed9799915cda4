import json
import re
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support.tools import hide_tools
from treegen import InputError, chips
from treegen.budget import Budget, fit_table
from treegen.emit import generate
from treegen.layouts import Options
from treegen.tables import Table
from treegen.train import Settings

ONE_FOLD = Settings(hold_out="shuffle")


def oblique(count, seed=0):
    """A slanted border, which many small trees draw in fewer splits than one large tree."""
    x = np.random.default_rng(seed).integers(0, 32, (count, 6)).astype(np.int16)
    return x, (x.sum(axis=1) > 93).astype(int)


def mixed(count, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"load": random.normal(size=count), "mode": random.choice(["eco", "强", "off"], count)}
    )
    frame.loc[random.random(count) < 0.2, "load"] = np.nan
    state = np.where(frame["load"].isna(), "unplugged", np.where(frame["mode"] == "强", "hot", "fine"))
    return frame, pd.Series(state, name="state")


def compiled_size(model, options):
    return max(
        chips.flash_size(generate(model, language=own, options=options), options.chip) for own in ("c", "cpp")
    )


@pytest.fixture
def no_compiler(monkeypatch, tmp_path):
    """Tests of the search itself go by estimates, which is several times quicker."""
    hide_tools(monkeypatch, tmp_path)


def fit(x, y, budget, settings=ONE_FOLD, ordered=False, **options):
    table = Table(pd.DataFrame(x), pd.Series(y), ordered=ordered)
    return fit_table(table, budget, settings=settings, jobs=1, **options)


def test_the_model_fills_its_budget_and_beats_a_much_larger_tree():
    (x, y), (x_test, y_test), done = oblique(900), oblique(2000, seed=1), []
    model = treegen.fit_budget(x, y, flash=400, chip="cortex-m0plus", jobs=1, progress=done.append)
    assert 320 <= compiled_size(model, model.budget.options) <= 400
    tree = DecisionTreeClassifier(random_state=0).fit(x, y)
    assert (model.predict(x_test) == y_test).mean() > tree.score(x_test, y_test) + 0.05
    assert done == sorted(done) and done[-1] == 1


def test_limits_on_cycles_and_ram_hold_on_the_simulated_chip():
    x, _ = oblique(400)
    y = (x[:, 0] + x[:, 1] > 31).astype(int)
    model = treegen.fit_budget(x, y, flash="2k", chip="avr", ram=16, cycles=45, jobs=1)
    measured = chips.measure(generate(model, options=Options("avr")), model.encode(x), "avr")
    assert measured.bound <= 45 and measured.ram <= 16 and measured.flash <= 2048
    assert model.leaf_count > 2
    np.testing.assert_array_equal(measured.answers.classes, model.predict(x))


def test_a_search_keeps_to_a_time_of_its_own(monkeypatch):
    monkeypatch.setattr("treegen.budget.search._USUAL_CYCLES", 1200)
    x, y = oblique(900)
    model = treegen.fit_budget(x, y, flash=800, chip="cortex-m0plus", language="c", jobs=1)
    code = generate(model, options=model.options())
    assert chips.measure(code, model.encode(x[:50]), "cortex-m0plus", needs_bound=False).mean < 1300
    assert len(model.trees) > 1


def test_a_budget_that_nothing_fits_names_one_that_would():
    x, y = np.arange(40.0)[:, None], np.arange(40) > 20
    with pytest.raises(InputError, match="No model fits in 9 bytes of flash on avr") as refusal:
        treegen.fit_budget(x, y, flash=9, chip="avr")
    least = int(re.search(r"needs (\d+) bytes", str(refusal.value))[1])
    with pytest.raises(InputError, match=f"needs {least} bytes"):
        treegen.fit_budget(x, y, flash=least - 1, chip="avr")
    model = treegen.fit_budget(x, y, flash=least, chip="avr", jobs=1)
    assert compiled_size(model, Options("avr", "size")) <= least
    assert model.predict([[0], [39]]).tolist() == [False, True]


@pytest.mark.usefixtures("no_compiler")
class TestSearch:
    def test_text_and_missing_values_are_learnt_and_the_model_is_ordinary(self, tmp_path):
        result, (x, y) = fit(*mixed(200), Budget("1k")), mixed(100, seed=1)
        result.model.save(tmp_path / "m.json")
        model = treegen.load(tmp_path / "m.json")
        assert model.predict(x).tolist() == y.tolist()
        assert model.predict_proba(x).sum(axis=1) == pytest.approx(1)
        assert (model.target, result.evaluation.accuracy, result.fitted_on) == ("state", 1, "all 200 rows")
        assert model.budget == result.budget
        assert result.budget.options.optimize == "speed", "the faster code fits too"

        assert not result.size.compiled and "No compiler for cortex-m0plus" in result.notes[0]
        points = json.loads(json.dumps(result.as_json()))["points"]
        assert {point["kind"] for point in points} == {"tree", "forest", "boosted trees"}
        assert [point["score"] for point in points if point["chosen"]] == [1]

    @pytest.mark.parametrize(("metric", "scale"), [("rmse", 1e-12), ("mae", 1e12)])
    def test_regression_works_at_any_scale(self, metric, scale):
        x, _ = oblique(200)
        result = fit(x[:, :2], scale * (100 + x[:, 0] + 2 * x[:, 1]), Budget(600), metric=metric)
        assert result.evaluation.r2 > 0.95
        assert result.size.flash <= 600

    def test_the_report_is_on_rows_that_the_search_never_saw(self):
        random = np.random.default_rng(0)
        x, y = random.normal(size=(240, 2)), random.integers(0, 2, 240)
        settings, test = replace(ONE_FOLD, hold_out="blocks", refit=False), np.zeros(240, dtype=bool)
        for label in (0, 1):
            own = np.flatnonzero(y == label)
            test[own[round(0.75 * len(own)) :]] = True
        plain, spoilt = (
            fit(own, y, Budget(200), settings) for own in (x, np.where(test[:, None], y[:, None], x))
        )
        assert plain.model.trees == spoilt.model.trees
        assert plain.evaluation.rows == test.sum()
        assert plain.evaluation.accuracy == (plain.model.predict(x[test]) == y[test]).mean()
        assert "not held out" in plain.fitted_on

    def test_balanced_accuracy_finds_a_rare_class(self):
        random = np.random.default_rng(0)
        x = random.integers(0, 4, (600, 1))
        y = (x[:, 0] == 3) & (random.random(600) < 0.2)
        plain, balanced = (fit(x, y, Budget(100), metric=own) for own in ("accuracy", "balanced_accuracy"))
        assert plain.evaluation.balanced_accuracy == 0.5 and "balanced_accuracy" in plain.notes[-1]
        assert balanced.evaluation.balanced_accuracy > 0.8
        assert balanced.model.class_weights == pytest.approx(300 / np.bincount(y))
        assert (balanced.model.trees[0].weights[0], plain.model.class_weights) == (600, ())

    def test_a_log_is_held_out_in_blocks_and_a_test_file_replaces_that(self):
        (x, y), (x_test, y_test) = mixed(60), mixed(30, seed=1)
        assert (
            "recorded order" in fit(x, y, Budget(300), Settings(refit=False), ordered=True).evaluation.method
        )
        tested = fit(x, y, Budget(300), Settings(), test=Table(x_test, y_test)).evaluation
        assert (tested.rows, tested.method) == (30, "the test file")

    def test_the_choice_is_not_validated_on_the_machines_that_it_learnt_from(self):
        random, machine = np.random.default_rng(0), np.tile(np.arange(40), 3)
        x = pd.DataFrame(
            random.normal(size=(40, 6))[machine] + 0.3 * random.normal(size=(120, 6))
        ).add_prefix("c")
        y = pd.Series(random.integers(0, 2, 40)[machine])
        result = fit_table(Table(x, y, groups=pd.Series(machine)), Budget(150), settings=ONE_FOLD, jobs=1)
        assert result.evaluation.accuracy < 0.7 and result.evaluation.method == "a random 25% of the groups"
        with pytest.warns(UserWarning) as warned:
            given = treegen.fit_budget(x, y, 150, groups=machine, jobs=1)
            found = treegen.fit_budget(x.assign(machine_id=machine), y, 150, jobs=1)
            ungrouped = treegen.fit_budget(x, y, 150, jobs=1)
        assert given == found != ungrouped
        assert any("Left out 'machine_id'" in str(own.message) for own in warned)

    def test_rows_are_a_recording_only_where_shuffling_flatters_a_tree(self):
        random, once = np.random.default_rng(0), Settings(refit=False)
        x = np.c_[random.normal(size=(160, 2)).cumsum(axis=0), random.normal(size=160)]
        assert fit(x, x[:, 2] > 0, Budget(100), once).evaluation.method == "a random 25% of each class"
        assert "recorded order" in fit(x, np.arange(160) // 20 % 2, Budget(200), once).evaluation.method

    def test_the_classes_have_their_numbers_before_the_model_is_sized(self):
        order = ("unplugged", "new", "hot", "fine")
        result, (x, y) = fit(*mixed(100), Budget(400), replace(ONE_FOLD, classes=order)), mixed(50, seed=1)
        assert result.model.classes == order and result.model.predict(x).tolist() == y.tolist()

    def test_a_small_table_is_cross_validated(self):
        result = fit(np.arange(12.0)[:, None] // 6, np.arange(12) // 6, Budget(100), Settings(), ordered=True)
        assert (result.evaluation.rows, result.evaluation.accuracy) == (12, 1)
        assert "cross-validation" in result.evaluation.method

    def test_the_result_does_not_depend_on_the_number_of_jobs(self):
        x, y = oblique(120)
        with joblib.parallel_config("threading"), pytest.warns(UserWarning, match="No compiler"):
            alone, shared = (treegen.fit_budget(x, y, flash=300, jobs=jobs) for jobs in (1, 3))
        assert alone == shared

    def test_a_row_number_is_left_out_and_constant_columns_give_a_constant(self):
        frame = pd.DataFrame({"id": np.arange(30), "level": 1.0, "empty": np.nan})
        with pytest.warns(UserWarning) as warned:
            model = treegen.fit_budget(frame, np.arange(30) > 9, flash=100, jobs=1)
        assert "Left out 'id'" in str(warned[0].message)
        assert [feature.name for feature in model.features] == ["level", "empty"]
        assert model.predict(frame).all()


@pytest.mark.parametrize(("given", "count"), [(2048, 2048), ("2k", 2048), ("1.5 KiB", 1536), ("300", 300)])
def test_sizes_are_read_as_people_write_them(given, count):
    assert Budget(given, ram=given).flash == Budget(given, ram=given).ram == count


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"flash": "lots"}, "flash budget is 'lots'"),
        ({"flash": 0}, "flash budget is 0"),
        ({"flash": float("nan")}, "flash budget is nan"),
        ({"ram": -1}, "RAM budget is -1"),
        ({"cycles": 2.5}, "limit on cycles"),
        ({"chip": "z80"}, "no chip 'z80'"),
        ({"metric": "f1"}, "no metric 'f1'"),
        ({"metric": "rmse", "task": "classification"}, "does not apply to classification"),
        ({"jobs": 0}, "`jobs` is 0"),
        ({"y": [0, 1]}, "one label a row"),
        ({"y": [None, *range(299)]}, "Row 1 has no label"),
        ({"y": [1] * 300}, "only one class"),
        ({"y": range(300), "metric": "accuracy"}, "at most 256 classes"),
        ({"X": [[0], [1]], "y": [0, 1]}, "at least 10 rows"),
    ],
)
def test_bad_input_is_refused(changes, message):
    x, y = oblique(300)
    with pytest.raises(InputError, match=message):
        treegen.fit_budget(**{"X": x, "y": y, "flash": 1024} | changes)


def test_a_setting_that_the_search_decides_is_refused():
    with pytest.raises(InputError, match="`max_depth` does not apply"):
        fit(*oblique(20), Budget(1024), Settings(max_depth=3))
