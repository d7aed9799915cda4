"""Python does what the commands do."""

from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support.cli import treegen as command
from treegen import InputError
from treegen.driver.arguments import OPTIONS, with_flags


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "options",
    [
        {"board": "uno", "max_depth": 3, "drop": "sepal_width", "prune": False},
        {
            "model": "forest",
            "trees": 3,
            "lang": ["c", "rust"],
            "classes": ["virginica", "setosa", "versicolor"],
        },
        {"model": "boosting", "trees": 4, "name": "iris"},
        {"flash": 200, "chip": "cortex-m0plus"},
    ],
    ids=["tree", "forest", "boosting", "budget"],
)
def test_python_and_the_command_write_the_same_bytes(iris, options):
    options = {**options, "checks": "none", "hold_out": "shuffle"}
    flags = [word for name, value in options.items() for word in OPTIONS[name].spelled(value)]
    with joblib.parallel_config("sequential"):  # workers would each import scikit-learn
        result = treegen.build(str(iris), output="python", **options)
        assert command("build", iris, "-o", "command", *flags).status == 0
    assert contents("python") == contents("command") and len(contents("python")) > 4
    assert treegen.load(result.files[0]) == result.model


def test_a_frame_gives_the_code_that_its_file_gives(iris):
    options = {"checks": "none", "type": {"petal_width": "float"}}
    built = [
        treegen.build(rows, output=str(n), **options) for n, rows in enumerate([iris, pd.read_csv(iris)])
    ]
    assert built[0].codes[0].text == built[1].codes[0].text and built[0].evaluation == built[1].evaluation


def test_an_estimator_is_checked_on_data_and_scored_on_a_test_frame(iris):
    frame = pd.read_csv(iris)
    X = frame.iloc[::2, :-1]
    tree = DecisionTreeClassifier(random_state=0).fit(X, frame.species[::2])
    built = treegen.build(tree, data=X, test=frame[1::2], label="species", lang="c", checks="host")
    assert built.evaluation.accuracy == tree.score(frame.iloc[1::2, :-1], frame.species[1::2])
    assert built.checks[0].data_rows == 75 and treegen.verify("model_treegen").passed


def test_python_writes_a_crate_and_measures_layouts(pump_json):
    assert treegen.export(pump_json, "crate", package="cargo") == Path("crate/Cargo.toml")
    assert Path("crate/src/generated.rs").is_file()
    (cost,) = treegen.bench(pump_json, chip="cortex-m3", layout="branches").costs
    assert cost.flash > 0 < cost.mean


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_dept": 2}, "`max_depth`"),
        ({"cycles": 500}, "Add `flash`"),
        ({"checks": "some"}, "none, host"),
        ({"max_depth": 2.5}, "`max_depth` cannot"),
        ({"group": pd.Series([1])}, "`group` cannot"),
    ],
)
def test_an_error_names_the_argument(iris, options, words):
    with pytest.raises(InputError, match=words) as caught:
        treegen.build(iris, **options)
    assert "--" not in str(caught.value)


def test_the_command_line_words_arguments_as_flags():
    message = "`max_depth=3`, `header=False`, `keep=['a b', 'c']`, `classes=['x,y', 'z']`, `label`, `other`"
    flags = "--max-depth 3, --no-header, --keep 'a b' --keep c, --classes '\"x,y\",z', --label, `other`"
    assert with_flags(message) == flags
