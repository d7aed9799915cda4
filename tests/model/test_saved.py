"""Saving and loading. The files in saved/ were written by released versions, and must never be rewritten."""

import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings

import treegen
from tests.support import pump
from tests.support.models import KINDS, models, random_model, random_rows
from treegen import InputError
from treegen.emit import generate
from treegen.limits import LIMITS
from treegen.model import dumps

RELEASED = sorted(Path(__file__).with_name("saved").glob("format-*/*.model.json"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "model.json"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(models())
def test_a_model_comes_back_whole(path, model):
    path.write_text(dumps(model), encoding="utf-8")
    json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)  # strict JSON: no Infinity
    loaded = treegen.load(path)
    assert (loaded, loaded.fingerprint) == (model, model.fingerprint)


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_model_saved_by_any_release_opens_and_answers_as_it_did(file):
    model = treegen.load(file)
    record = json.loads(file.with_name(file.name.replace(".model.", ".answers.")).read_text(encoding="utf-8"))
    assert [feature.name for feature in model.features] == record["features"]
    answers = model.predict(record["rows"]).tolist()
    assert (
        answers == record["predictions"]
        if model.is_classifier
        else np.allclose(answers, record["predictions"])
    )
    outputs = model.outputs(model.scores(model.encode(record["rows"])))
    np.testing.assert_allclose(outputs, record["outputs"], rtol=1e-12)


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_model_keeps_the_id_that_its_release_gave_it(file, path):
    pinned = json.loads(file.with_name("ids.json").read_text())[file.name.removesuffix(".model.json")]
    model = treegen.load(file)
    path.write_text(dumps(model), encoding="utf-8")
    assert f"{model.fingerprint:08X}" == f"{treegen.load(path).fingerprint:08X}" == pinned


def test_the_released_models_cover_every_link():
    links = {treegen.load(file).link for file in RELEASED}
    assert links == {"identity", "sigmoid", "softmax", "exp", "negative_exp", "signed_square"}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format_version":2', '"format_version":7', "format 7.*Upgrade treegen"),
        ('["threshold",1,', '["threshold",3,', "feature 3, which does not exist"),
        ('["threshold",1,', '["threshold",-1,', "feature -1, which does not exist"),
        ('["threshold",1,', '["threshold",0,', "wrong kind of split for 'mode'"),
        ("[0,0,1]", "[0,1]", "routes that do not match"),
        ("[0,0,1]", "[0,0,2]", "routes that do not match"),
        (',["leaf",[0.0,0.125,0.875],10.0]', "", "ends before its last leaf"),
        ('["leaf",[0.0,0.125,0.875],10.0]', '["leaf",[0,1,0],1],["leaf",[0,1,0],1]', "after its last leaf"),
        ("[1.0,0.0,0.0]", "[1.0,0.0,1e300]", "out of range"),
        ("[0.0,0.5,0.5]", "[0.5,0.5]", "another length"),
        ('"first_score":0', '"first_score":1', "scores that the model does not have"),
        ('"divisor":1.0', '"divisor":0', "divisor must be positive"),
        ('"worn"', '"healthy"', "same label"),
        ('"int16"', '"int17"', "damaged.*int17"),
        ('"divisor"', '"divisar"', "damaged.*divisar"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(path, old, new, words):
    text = dumps(pump.classifier())
    assert old in text
    path.write_text(text.replace(old, new))
    with pytest.raises(InputError, match=words):
        treegen.load(path)


@pytest.mark.parametrize(
    "content", [b"", b"[]", b'{"learner": {}}', b"\xff\xfe\x00", b'{"a":' + b"[" * 100_000]
)
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a treegen model"):
        treegen.load(path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(LIMITS["bytes in a model file"] + 1)
    with pytest.raises(InputError, match="the limit is"):
        treegen.load(tmp_path / "huge.json")


def test_too_many_nodes_are_refused_before_they_are_built(path, monkeypatch):
    path.write_text(dumps(pump.classifier()).replace('"int16"', "0"))  # which building would trip over
    monkeypatch.setitem(LIMITS, "nodes", 6)
    with pytest.raises(InputError, match="has 7 nodes, and the limit is 6"):
        treegen.load(path)


def test_a_mangled_file_is_refused_or_else_works_throughout(path):
    chance, opened = random.Random(0), 0
    for seed in range(600):
        text = dumps(random_model(seed % 50, KINDS[seed % len(KINDS)], most_splits=3, most_trees=2))
        digits = [place for place, character in enumerate(text) if character.isdigit()]
        place = chance.choice(digits) if seed % 4 else chance.randrange(len(text))
        patch = chance.choice(["", "0", "7", "-1", "1e38", "1e-320", "9" * 12, "9" * 30, "null", "]"])
        path.write_text(text[:place] + patch + text[place + 1 :] * (seed % 25 > 0), encoding="utf-8")
        with suppress(InputError):
            model = treegen.load(path)
            assert len(model.scores(random_rows(model, 20))) == 20
            assert "predict" in generate(model).text
            opened += 1
    assert 50 < opened < 550


def test_saving_replaces_only_what_treegen_wrote(tmp_path):
    pump.regressor().save(tmp_path / "model.json")
    pump.classifier().save(tmp_path / "model.json")
    assert treegen.load(tmp_path / "model.json") == pump.classifier()
    (tmp_path / "notes.json").write_text("{}")
    with pytest.raises(InputError, match="treegen did not write it"):
        pump.classifier().save(tmp_path / "notes.json")
    assert (tmp_path / "notes.json").read_text() == "{}"
