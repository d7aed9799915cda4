import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support import pump
from tests.support.sources import fit, readings, wear, xgb
from tests.support.tools import hide_tools
from treegen import CheckError, chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Threshold, Tree, above
from treegen.model.budget import Budget
from treegen.verification import check, make_cases


@pytest.fixture(scope="module")
def iris():
    data, labels = load_iris(return_X_y=True, as_frame=True)
    return DecisionTreeClassifier(criterion="entropy", max_depth=3, random_state=0).fit(data, labels), data


def outcomes(report):
    return [(each.language, each.target, each.status) for each in report.checks]


def one_ulp_off(model):
    root, *rest = model.trees[0].nodes
    return replace(
        model, trees=(Tree((Threshold(root.feature, above(root.limit), root.missing_left), *rest)),)
    )


def test_by_default_all_three_languages_meet_the_source_on_the_host(iris):
    report = treegen.verify(*iris)
    assert outcomes(report) == [(language, "host", "passed") for language in ("c", "cpp", "rust")]
    assert all(each.data_rows == 150 and each.edge_rows > 40 for each in report.checks)
    assert json.loads(json.dumps(report.as_json(), allow_nan=False))["passed"]


def test_a_named_chip_and_language_are_all_that_is_checked(iris):
    report = treegen.verify(*iris, chip="cortex-m0plus", language="cpp", optimize="size")
    assert outcomes(report) == [("cpp", "cortex-m0plus", "passed")]


def test_xtensa_is_reported_as_compiled_and_its_code_is_run_on_the_host():
    report = treegen.verify(pump.classifier(), chip="xtensa", language="c")
    assert outcomes(report) == [("c", "host", "passed"), ("c", "xtensa", "compiled")]


def test_the_source_is_the_judge_so_a_wrong_conversion_is_caught(iris):
    estimator, data = iris
    report = check([generate(one_ulp_off(treegen.convert(estimator, data)))], ["host"], estimator, data)
    with pytest.raises(CheckError, match=r"source: +class"):
        report.require()


def test_every_leaf_of_a_shortcut_is_tried():
    data, labels = load_breast_cancer(return_X_y=True)
    model = treegen.convert(RandomForestClassifier(20, random_state=0).fit(data, labels))
    code = generate(model, rows=model.encode(data))
    shortcut = replace(model, trees=(code.plan.program.shortcut,))

    def leaves_reached(cases):
        return len(np.unique(shortcut.leaves(cases.rows)))

    tried = make_cases(model, plans=[code.plan])
    assert leaves_reached(make_cases(model)) < leaves_reached(tried) == shortcut.leaf_count
    assert check([code], ["host"]).checks[0].edge_rows == tried.edge_count


def test_rows_that_the_source_refuses_are_held_to_the_model(iris):
    cases = make_cases(treegen.convert(*iris), *iris)
    has_infinity = np.isinf(cases.rows).any(axis=1)
    assert has_infinity.any()
    assert not cases.from_source[has_infinity].any()
    assert cases.from_source[cases.from_data].all()


@pytest.mark.filterwarnings("ignore:The source tells apart")
def test_the_source_sees_the_original_float64_rows():
    data = np.repeat([[1.0], [1.0 + 1e-12]], 30, axis=0)  # one float32 value, which the source tells apart
    estimator = HistGradientBoostingRegressor(max_iter=2).fit(data, np.repeat([0.0, 1.0], 30))
    cases = make_cases(treegen.convert(estimator), estimator, data)
    assert np.array_equal(cases.outputs[:60, 0], estimator.predict(data))
    assert cases.outputs[0] != cases.outputs[59]


def test_verify_holds_the_code_exported_without_rows_to_those_rows(tmp_path):
    data = np.random.default_rng(0).normal(size=(200, 2))  # each threshold is one of these, to 17 digits
    pipeline = make_pipeline(StandardScaler(), xgb("Regressor")).fit(data, data.sum(axis=1))
    assert not np.allclose(treegen.convert(pipeline).predict(data), pipeline.predict(data), atol=1e-4)
    with pytest.raises(CheckError, match=r"(?s)with no rows.*data row"):
        treegen.verify(pipeline, data, language="c")
    assert treegen.verify(pipeline, data, code=treegen.export(pipeline, tmp_path, data=data)).passed


def test_decimal_rows_pass_unless_the_wrong_dtype_is_taken():
    pipeline, _ = fit(make_pipeline(StandardScaler(), xgb("Regressor")), wear)
    assert treegen.verify(pipeline, readings(seed=1), language="c").passed
    wrong = generate(treegen.convert(pipeline, fitted_on="float32"))
    assert check([wrong], ["host"], pipeline).failed  # on edge rows alone


def test_a_budgets_options_are_the_default():
    model = replace(pump.classifier(), budget=Budget(4096, "cortex-m3"))
    assert outcomes(treegen.verify(model, language="c")) == [("c", "cortex-m3", "passed")]


def test_a_compiler_with_no_address_sanitizer_does_not_pass_a_sanitized_check():
    (result,) = check([generate(pump.classifier())], [chips.Target(compiler="zig", sanitize=True)]).checks
    assert result.status == "not run"
    assert "sanitizers" in result.reason


def test_integers_that_an_array_widens_to_floats_are_not_passed_off_to_the_source():
    data = pd.DataFrame({"count": np.arange(40, dtype=np.int8), "level": np.arange(40) % 7 / 2})
    estimator = DecisionTreeClassifier(random_state=0).fit(data, (data["count"] > 20) ^ (data["level"] > 1))
    assert treegen.verify(estimator, data, language="c", inputs="array").passed


def test_answers_that_differ_in_the_last_bit_fail_though_each_is_close_enough(monkeypatch):
    run = chips.run

    def nudged_on_a_chip(code, rows, target):
        answers = run(code, rows, target)
        return (
            answers if target.chip == "host" else replace(answers, outputs=np.nextafter(answers.outputs, 99))
        )

    monkeypatch.setattr(chips, "run", nudged_on_a_chip)
    report = check([generate(pump.regressor())], ["host", "cortex-m3"])
    assert [each.status for each in report.checks] == ["passed", "failed"]
    assert "differs from C on host" in report.failed[0].reason


def test_code_that_is_right_on_the_host_can_fail_on_a_chip():
    code = generate(pump.classifier(), options=Options(layout="branches"))
    narrow = "#define model_predict(x) (model_predict(x) + (sizeof(double) < 8))\n"
    report = check([replace(code, text=code.text + narrow)], ["host", "avr"])
    assert outcomes(report) == [("c", "host", "passed"), ("c", "avr", "failed")]
    assert not report.passed


def test_a_fault_shows_its_row():
    code = generate(pump.classifier())
    faulty = "static volatile uintptr_t odd = 1;\n"
    faulty += (
        "#define model_rule(x) (((x)->rpm == 901) ? *(volatile uint32_t *)((uintptr_t)(x) + odd) : 0u)\n"
    )
    (result,) = check([replace(code, text=code.text + faulty)], ["cortex-m0plus"]).checks
    assert "unaligned" in result.reason
    assert result.mismatches[0].row["rpm"] == "901"


def test_with_no_compiler_nothing_passes_and_verify_raises(monkeypatch, tmp_path):
    hide_tools(monkeypatch, tmp_path)
    report = check([generate(pump.classifier())], ["host", "avr"])
    assert [(each.status, bool(each.install)) for each in report.checks] == [("not run", True)] * 2
    assert not report.passed
    with pytest.raises(CheckError, match=r"not run.*Install it with"):
        treegen.verify(pump.classifier())


def test_rust_may_go_unchecked_only_if_it_was_not_asked_for(monkeypatch, tmp_path):
    for name in ("gcc", "as", "ld"):
        (tmp_path / name).symlink_to(shutil.which(name))
    hide_tools(monkeypatch, tmp_path)
    report = treegen.verify(pump.classifier())
    assert [each.status for each in report.checks] == ["passed", "passed", "not run"]
    assert not report.passed
    with pytest.raises(CheckError, match="Rust on host: not run"):
        treegen.verify(pump.classifier(), language="rust")
