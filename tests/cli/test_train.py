from pathlib import Path

import pytest

from tests.support.cli import treegen
from treegen import load


def test_it_reports_each_class_and_the_rows_that_were_fitted(iris):
    result = treegen("train", iris)
    assert result.status == 0 and load("iris_model.json").target == "species"
    for expected in ("held-out rows", "recall", "precision", "true / predicted", "fitted on all 150 rows"):
        assert expected in " ".join(result.out.split())


def test_textbook_options_give_the_textbook_tree(tennis):
    facts = treegen("train", tennis, "--criterion", "gain", "--no-prune", "-o", "id3.json", "--json").json
    assert (facts["model"]["depth"], facts["never_read"]) == (2, ["temperature"])


def test_a_test_file_is_read_by_name_and_scored(tennis):
    Path("test.csv").write_text("play,wind,humidity,temperature,outlook\nyes,strong,high,hot,overcast\n")
    scores = treegen("train", tennis, "--test", "test.csv", "--json").json["evaluation"]
    assert (scores["rows"], scores["accuracy"]) == (1, 1)


@pytest.mark.parametrize(
    ("arguments", "measure"), [(["--label", "petal_width"], "RMS error"), (["--model", "anomaly"], "Flagged")]
)
def test_other_tasks_have_their_own_measure(iris, arguments, measure):
    result = treegen("train", iris, *arguments, "--hold-out", "shuffle")
    assert result.status == 0 and measure in result.out


def test_code_that_a_new_model_outdates_is_named(tennis, iris):
    treegen("build", tennis, "-o", "out", "--lang", "c", "--checks", "none")
    assert "model.h" in treegen("train", iris, "-o", "out").err


@pytest.mark.parametrize("command", ["train", "build", "export"])
def test_a_git_lfs_pointer_is_named_by_every_command(command):
    Path("data.csv").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n")
    result = treegen(command, "data.csv")
    assert result.status == 2 and "Git LFS pointer" in result.err
