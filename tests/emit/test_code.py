"""Exporting, and the files that it writes."""

import hashlib
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support.models import pump_tree
from tests.support.streams import small_stream
from treegen import chips
from treegen.emit import environment, generate
from treegen.layouts import Options
from treegen.model import Leaf, Threshold, Tree
from treegen.targets import LANGUAGES, LAYOUTS

GOLDEN = Path(__file__).with_name("golden")
PUMP = pump_tree()


def small_forest():
    def stump(feature, limit, left, right):
        return Tree((Threshold(feature, limit, False), Leaf(left, 3), Leaf(right, 1)))

    trees = stump(0, 3.5, (1, 0, 0), (0, 0, 1)), stump(1, 2400, (1, 0, 0), (0, 0.5, 0.5))
    return replace(PUMP, trees=(*PUMP.trees, *trees), divisor=3.0, source="forest")


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_iris_tree_exports_in_three_lines_and_agrees_with_scikit_learn(tmp_path, language):
    X, y = load_iris(return_X_y=True)
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=3).fit(X, y)
    path = treegen.export(tree, tmp_path / "no such földer", name="iris", language=language)

    code = generate(treegen.convert(tree), "iris", language)
    written = replace(code, filename=path.name, text=path.read_text(encoding="utf-8"))
    answers = chips.run(written, code.plan.model.encode(X))
    assert np.array_equal(answers.classes, tree.predict(X))
    assert np.allclose(answers.outputs, tree.predict_proba(X), 0, 1e-7)


@pytest.mark.parametrize(
    ("model", "name", "language", "options"),
    [
        (PUMP, "tree", "c", Options("cortex-m0plus")),
        (PUMP, "tree", "cpp", Options()),
        (PUMP, "tree", "rust", Options("cortex-m0plus")),
        (small_forest(), "forest", "c", Options("cortex-m0plus", layout="branches")),
        (PUMP, "table", "c", Options("avr", layout="table")),
        (small_forest(), "packed", "rust", Options("cortex-m0plus", layout="packed")),
        (PUMP, "lookup", "c", Options("rv32imac", layout="lookup")),
        (PUMP, "plain", "rust", Options(layout="plain")),
        (small_forest(), "plain", "c", Options(layout="plain")),
        (small_stream(), "fan", "c", Options("cortex-m0plus")),
    ],
)
def test_the_golden_files_show_todays_output(model, name, language, options):
    """They are there to be read. After a change, run this with REFRESH_GOLDEN=1 and read the diff."""
    code = generate(model, name, language, options)
    if os.environ.get("REFRESH_GOLDEN"):
        (GOLDEN / code.filename).write_text(code.text, encoding="utf-8", newline="")
    assert code.text == (GOLDEN / code.filename).read_text(encoding="utf-8"), "See this test's docstring."


_DIGEST = """
import hashlib, sys
from tests.support.trials import Trial
from treegen import load
from treegen.layouts import Options

for path in sys.argv[1:]:
    trial = Trial("m", load(path))
    for language, layout in LAYOUTS:
        print(hashlib.sha256(trial.code(language, Options(layout=layout), True).text.encode()).hexdigest())
"""


def test_the_same_model_gives_the_same_bytes_in_another_process_after_saving_and_loading(trials, tmp_path):
    pairs = list(zip(("c", "cpp", "rust", "c", "c"), LAYOUTS, strict=True))
    expected = []
    for trial in trials:
        trial.model.save(tmp_path / trial.name)
        own = replace(trial, name="m")
        texts = (own.code(language, Options(layout=layout), True).text for language, layout in pairs)
        expected += (hashlib.sha256(text.encode()).hexdigest() for text in texts)
    script = _DIGEST.replace("LAYOUTS", repr(pairs))
    command = [sys.executable, "-c", script, *(tmp_path / trial.name for trial in trials)]
    variables = os.environ | {"PYTHONHASHSEED": "12345"}
    printed = subprocess.check_output(command, cwd=GOLDEN.parents[2], env=variables, text=True)
    assert printed.split() == expected


def test_the_id_follows_the_model_and_not_the_options():
    ids = {generate(PUMP, "m", language, Options("avr", inputs="array")).plan.id for language in LANGUAGES}
    assert ids == {generate(PUMP).plan.id} != {generate(small_forest()).plan.id}


@pytest.mark.parametrize("wrong", [{"language": "go"}, {"chip": "z80"}, {"name": "a b"}, {"layout": "heap"}])
def test_a_refused_export_writes_nothing(tmp_path, wrong):
    with pytest.raises(treegen.InputError, match=next(iter(wrong.values()))):
        treegen.export(PUMP, tmp_path / "out", **wrong)
    assert not any(tmp_path.iterdir())


def test_a_cache_of_templates_that_is_cut_short_or_cannot_be_written_changes_nothing(tmp_path, monkeypatch):
    def banner(cache):
        monkeypatch.setattr("treegen.emit.rendering.user_cache_path", lambda *_, **__: cache)
        return environment.__wrapped__().get_template("banner.j2").render(**vars(code), model=PUMP)

    code = generate(PUMP)
    expected = banner(tmp_path)
    (entry,) = tmp_path.glob("*/*")
    whole = entry.read_bytes()
    for length in (len(whole), len(whole) // 2, 30, 0):
        entry.write_bytes(whole[:length])
        assert banner(tmp_path) == expected
    assert banner(entry) == expected  # a file where the folder should be
