"""Opening saved models, sound and damaged."""

import copy
import json
import pickle
import random
import re
import subprocess
import sys
from contextlib import suppress

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.support.agreement import assert_agrees
from tests.support.sources import fit, grade, lgbm, readings, source, state, tree, wear, xgb
from treegen import InputError, Model, convert
from treegen.importers import import_source, is_model_file, open_source
from treegen.limits import LIMITS


def saved(name, path):
    estimator = source(name).estimator
    if path.suffix == ".skops":
        skops.io.dump(estimator, path)
    else:
        getattr(estimator, "booster_", estimator).save_model(path)
    return path


@pytest.mark.parametrize(
    ("name", "filename"),
    [
        ("xgboost", "m.json"),
        ("xgboost", "m.ubj"),
        ("xgboost-dart", "m.json"),
        ("xgboost-booster", "m.ubj"),
        ("lightgbm", "m.txt"),
        ("lightgbm-codes", "m.txt"),
        ("lightgbm-one-against-all", "m.model"),
        ("pipeline", "m.skops"),
        ("pipeline-sentinel", "m.skops"),
        ("histogram", "m.skops"),
        ("gradient-boosting", "m.skops"),
        ("search", "m.skops"),
    ],
)
def test_a_saved_model_opens_as_what_was_saved(name, filename, tmp_path, capfd):
    case, path = source(name), saved(name, tmp_path / filename)
    path = path.rename(path.with_stem("mon modèle"))
    assert is_model_file(path)
    model = assert_agrees(open_source(path), case.data)
    assert model.trees == convert(case.estimator, case.data).trees
    assert capfd.readouterr() == ("", "")


def test_our_own_file_opens_as_a_model_under_any_name(tmp_path):
    convert(source("tree").estimator).save(tmp_path / "model")
    assert isinstance(open_source(tmp_path / "model"), Model)


def test_a_wrappers_file_stops_at_its_best_iteration(tmp_path):
    frame, held_out = readings(), readings(seed=1)
    estimator = xgb("Regressor", n_estimators=30, learning_rate=1, early_stopping_rounds=2)
    estimator.fit(frame, wear(frame), eval_set=[(held_out, wear(held_out))], verbose=False)
    estimator.save_model(tmp_path / "m.json")
    assert len(convert(open_source(tmp_path / "m.json")).trees) == estimator.best_iteration + 1


def test_a_lightgbm_file_may_have_windows_line_endings(tmp_path):
    options = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
    estimator, frame = fit(lgbm("Regressor", **options), wear)
    (tmp_path / "m.txt").write_text(estimator.booster_.model_to_string(), newline="\r\n")
    assert_allclose(convert(open_source(tmp_path / "m.txt"), frame).predict(frame), estimator.predict(frame))


@pytest.mark.parametrize("text", ["tree,height\noak,3\n", "a,b\n1,2\n", ""])
def test_a_table_is_no_model_file(text, tmp_path):
    (tmp_path / "rows.txt").write_text(text)
    assert not is_model_file(tmp_path / "rows.txt")
    with pytest.raises(InputError, match="not a model file"):
        open_source(tmp_path / "rows.txt")


@pytest.mark.parametrize(
    "text", ['{"protected": {}, "payload": {"values": [[1]]}}', '{"model": "DHT22", "t": 1}', '[{"t": 1}]']
)
def test_json_that_is_data_is_no_model_file(text, tmp_path):
    (tmp_path / "rows.json").write_text(text)
    assert not is_model_file(tmp_path / "rows.json")


def test_dumps_are_named_with_the_call_that_saves_a_model(tmp_path):
    booster = source("xgboost-booster").estimator
    booster.dump_model(tmp_path / "a.txt")
    booster.dump_model(tmp_path / "b.json", dump_format="json", with_stats=True)
    (tmp_path / "c.json").write_text(json.dumps(booster.get_dump(dump_format="json")))
    (tmp_path / "d.txt").write_text("\n".join(booster.get_dump()))
    (tmp_path / "e.json").write_text(booster.save_config())
    dump = source("lightgbm").estimator.booster_.dump_model()
    (tmp_path / "f.json").write_text(json.dumps(dump))
    (tmp_path / "g.json").write_text(json.dumps(dump, indent=4, sort_keys=True))
    for path in tmp_path.iterdir():
        assert is_model_file(path)
        with pytest.raises(InputError, match=r"(dump|configuration), which.*save_model"):
            open_source(path)


@pytest.mark.parametrize(
    ("filename", "content", "words"),
    [
        ("m.pkl", b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 5\n", "git lfs pull"),
        ("m.onnx", b"\x08\x08", "ONNX"),
        ("m", b"\x08\x08\x12\x08skl2onnx", "ONNX"),
        ("m.bin", b"CBM1\x00", "CatBoost"),
        ("m.bin", b"\x1c\x00\x00\x00TFL3", "TensorFlow Lite"),
        ("m.h5", b"\x89HDF\r\n\x1a\n\x00keras_version", "Keras"),
        ("m.xml", b'<?xml version="1.0"?>\n<PMML version="4.4">', "PMML"),
        ("m.model", bytes(136) + b"\x0f" + bytes(7) + b"binary:logistic", "old binary format"),
        ("m.pkl", b"cno_such_library\nModel\n.", "needs the Python package no_such_library"),
        ("m.pkl", b"csklearn.tree.tree\nTree\n.", "pickled with another release"),
        ("m.pkl", b"csklearn.tree\nGone\n._sklearn_version\x8c\x060.21.3", r"scikit-learn 0\.21\.3"),
        ("m.pkl", b"c__main__\nprepare\n.", "the script that saved it"),
    ],
)
def test_an_intact_file_that_does_not_open_is_named_for_what_it_is(filename, content, words, tmp_path):
    (tmp_path / filename).write_bytes(content)
    assert is_model_file(tmp_path / filename)
    with pytest.raises(InputError, match=words):
        open_source(tmp_path / filename, allow_pickle=True)


def test_a_pickle_that_is_cut_off_is_called_damaged(tmp_path):
    joblib.dump(source("tree").estimator, tmp_path / "m.pkl")
    whole = (tmp_path / "m.pkl").read_bytes()
    for length in range(20, len(whole) - 1, 61):
        (tmp_path / "m.pkl").write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged or cut off"):
            open_source(tmp_path / "m.pkl", allow_pickle=True)


def test_a_file_that_is_not_there(tmp_path):
    assert not is_model_file(tmp_path / "m.txt") and not is_model_file(tmp_path)
    with pytest.raises(InputError, match=r"Cannot read .*m\.json: No such file"):
        open_source(tmp_path / "m.json")


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes in a model file", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        open_source(saved("lightgbm", tmp_path / "m.txt"))


class Announcement:
    def __reduce__(self):
        return print, ("opened",)


@pytest.mark.parametrize("filename", ["m.pkl", "m.json", "m.skops", "m"])
def test_a_pickle_runs_nothing_without_the_flag_whatever_its_name(filename, tmp_path, capsys):
    (tmp_path / filename).write_bytes(pickle.dumps(Announcement()))
    with pytest.raises(InputError, match=r"runs any code.*allow_pickle=True"):
        open_source(tmp_path / filename)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("filename", ["m.joblib", "m.pkl.gz"])
def test_a_pickle_opens_with_the_flag(filename, tmp_path):
    case = source("pipeline")
    joblib.dump(case.estimator, tmp_path / filename, compress=3)
    assert convert(open_source(tmp_path / filename, allow_pickle=True)) == convert(case.estimator)


def test_skops_trusts_no_stranger_without_the_flag(tmp_path):
    pipeline, _ = fit(make_pipeline(FunctionTransformer(copy.copy), tree()), state)
    skops.io.dump(pipeline, tmp_path / "m.skops")
    with pytest.raises(InputError, match=r"copy\.copy.*allow_pickle=True"):
        open_source(tmp_path / "m.skops")
    assert open_source(tmp_path / "m.skops", allow_pickle=True)[0].func is copy.copy


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("left_child", 1, "cycle"),
        ("right_child", 10**6, "child does not"),
        ("feature", 3, "column"),
        ("feature", -7, "column"),
    ],
)
def test_a_tree_with_a_bad_index_is_refused_before_it_is_run(field, value, words, tmp_path):
    estimator, _ = fit(tree(), grade)
    contents = copy.deepcopy(estimator.tree_.__getstate__())
    contents["nodes"][field][1] = value
    estimator.tree_.__setstate__(contents)
    skops.io.dump(estimator, tmp_path / "m.skops")
    with pytest.raises(InputError, match=words):
        convert(open_source(tmp_path / "m.skops"))


@pytest.mark.parametrize(
    ("name", "filename"),
    [("xgboost", "m.json"), ("xgboost", "m.ubj"), ("lightgbm", "m.txt"), ("tree", "m.skops")],
)
def test_a_file_cut_off_anywhere_is_refused(name, filename, tmp_path):
    path = saved(name, tmp_path / filename)
    whole = path.read_bytes()
    for length in [*range(30, len(whole), len(whole) // 40), len(whole) - 20]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=re.escape(filename)):
            open_source(path)


def test_cycles_are_refused(tmp_path):
    path = saved("xgboost-dart", tmp_path / "m.json")
    path.write_text(path.read_text().replace('"left_children":[1,3', '"left_children":[1,1'))
    with pytest.raises(InputError, match="cycle"):
        open_source(path)
    path = saved("lightgbm", tmp_path / "m.txt")
    path.write_text(re.sub(r"left_child=\S+ \S+", "left_child=1 1", path.read_text()))
    with pytest.raises(InputError, match="cycle"):
        open_source(path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"size_leaf_vector":"1"', '"size_leaf_vector":"-1"', "a leaf has no values"),
        ('"loss_changes"', '"lost"', "loss_changes"),
        ('"parents":[2147483647,0', '"parents":[2147483647,999', "parent does not exist"),
        ('"id":1', '"id":99', "out of order"),
        ('"tree_info":[0', '"tree_info":[5', "no score to add to"),
        ('"version":[', '"version":[99,', "Upgrade xgboost"),
    ],
)
def test_what_xgboosts_loader_would_trust_is_checked_first(old, new, words, tmp_path):
    path = saved("xgboost-dart", tmp_path / "m.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        open_source(path)


def test_vector_leaves_in_another_releases_form_are_refused(tmp_path):
    estimator, _ = fit(xgb("Classifier", multi_strategy="multi_output_tree"), grade)
    document = json.loads(estimator.get_booster().save_raw("json"))
    for saved_tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        if not saved_tree.pop("leaf_weights", None):
            saved_tree["leaf_weights"] = saved_tree["base_weights"]
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="vector leaves"):
        open_source(tmp_path / "m.json")


def test_nesting_without_end_is_refused(tmp_path):
    (tmp_path / "m.json").write_text('{"learner":' + "[" * 100_000)
    with pytest.raises(InputError, match="damaged"):
        open_source(tmp_path / "m.json")


def damaged(whole, seed):
    """Change one number or one byte, or drop a few bytes."""
    chance = random.Random(seed)
    numbers = list(re.finditer(rb"(?<![\w.])-?\d+(?![\w.])", whole))
    place = chance.randrange(len(whole))
    if len(numbers) > 100 and chance.random() < 0.7:
        start, end = chance.choice(numbers).span()
        return whole[:start] + chance.choice(b"0 1 2 7 -1 -9 99999 2147483647 1e9 NaN".split()) + whole[end:]
    return (
        whole[:place]
        + chance.choice([b"", chance.randbytes(1)])
        + whole[place + chance.choice([1, 1, 1, 5]) :]
    )


def open_and_ask(path):
    with suppress(InputError):
        oracle = import_source(open_source(path))
        row = [len(feature.categories) for feature in oracle.model.features]
        return oracle.ask_rows(np.array([row], float))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "filename"), [("xgboost", "m.json"), ("xgboost", "m.ubj"), ("lightgbm", "m.txt")]
)
def test_random_damage_gives_a_model_or_a_clean_error(name, filename, tmp_path):
    path = saved(name, tmp_path / filename)
    whole, refused = path.read_bytes(), 0
    for seed in range(40):
        path.write_bytes(damaged(whole, seed))
        refused += open_and_ask(path) is None
    assert refused >= 10


def test_a_library_is_needed_only_for_its_own_files(tmp_path):
    pickled, theirs = tmp_path / "m.pkl", saved("xgboost", tmp_path / "m.json")
    joblib.dump(source("pipeline").estimator, pickled)
    script = f"""
import sys
sys.modules["xgboost"] = sys.modules["lightgbm"] = sys.modules["skops"] = None
from treegen.importers import convert, open_source
print("sklearn" in sys.modules, convert(open_source({json.dumps(str(pickled))}, allow_pickle=True)).source)
open_source({json.dumps(str(theirs))})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "False scikit-learn random forest\n"
    assert "needs the Python package xgboost" in result.stderr
