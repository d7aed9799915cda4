"""What a second run must not lose of the first."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.support.cli import treegen
from treegen import InputError, build, load

QUICK = "--checks", "none", "--lang", "c"


def table(*classes):
    rows = (f"{place * 10 + n * 7 % 5},{label}\n" for n in range(8) for place, label in enumerate(classes))
    Path("log.csv").write_text("x,state\n" + "".join(rows))
    return "log.csv"


@pytest.mark.parametrize(
    ("command", "saved"), [(["build", *QUICK], "data_treegen/model.json"), (["train"], "data_model.json")]
)
def test_two_tables_of_one_name_do_not_share_a_default_output(iris, tennis, command, saved):
    for folder, rows in (("pump", iris), ("fan", tennis)):
        Path(folder).mkdir()
        shutil.copy(rows, f"{folder}/data.csv")
    assert (
        treegen(*command, "pump/data.csv").status == treegen(*command, "./fan/../pump/data.csv").status == 0
    )
    refused = treegen(*command, "fan/data.csv")
    assert refused.status == 2 and "pump/data.csv" in refused.err and load(saved).target == "species"
    assert treegen(*command, "fan/data.csv", "-o", Path(saved).parts[0]).status == 0
    assert load(saved).target == "play"


@pytest.mark.parametrize("command", [["build", *QUICK], ["train"]])
def test_a_new_class_moves_no_number_unless_the_user_says_so(command):
    def run(classes, *options):
        return treegen(*command, table(*classes), "-o", "out", *options)

    assert run(["idle", "run"]).status == run(["idle", "run", "stall"]).status == 0
    refused = run(["idle", "jam", "run"])
    assert refused.status == 2 and "--classes idle,run,stall,jam" in refused.err
    assert load("out/model.json").classes == ("idle", "run", "stall")
    assert run(["idle", "jam", "run"], "--classes", "idle,run,stall,jam").status == 0
    model = load("out/model.json")
    assert model.classes == ("idle", "run", "stall", "jam")
    assert model.predict([[1], [11], [21]]).tolist() == ["idle", "jam", "run"]


def test_a_model_that_is_already_trained_takes_other_numbers(pump_json):
    assert treegen("build", pump_json, "--classes", "failing,worn,healthy", "-o", "out", *QUICK).status == 0
    assert load("out/model.json").classes == ("failing", "worn", "healthy")
    assert treegen("predict", "out", "pump.csv").out == "healthy\nworn\nfailing\n"


def test_a_hand_edit_stops_the_build_and_stays(pump_json):
    treegen("build", pump_json, "-o", "out", *QUICK)
    edited = Path("out/model.h").read_text() + "#define MINE 1\n"
    Path("out/model.h").write_text(edited)
    for command in (["build", *QUICK], ["export"]):
        refused = treegen(*command, pump_json, "-o", "out")
        assert refused.status == 2 and "was edited" in refused.err
    assert Path("out/model.h").read_text() == edited


def test_a_link_to_code_that_would_keep_the_old_model_stops_the_build(pump_json, tennis):
    treegen("export", pump_json, "-o", "firmware", "--lang", "cpp")
    Path("out").mkdir()
    Path("out/model.hpp").symlink_to("../firmware/model.hpp")
    assert "old model" in treegen("build", tennis, "-o", "out", *QUICK).err
    assert treegen("build", tennis, "-o", "out", *QUICK, "--lang", "cpp").status == 0
    assert "outlook" in Path("firmware/model.hpp").read_text()


def test_a_folder_built_again_from_itself_keeps_its_scores(iris):
    first = treegen("build", iris, "-o", "out", *QUICK, "--json").json
    again = treegen("build", "out", "-o", "out", *QUICK, "--json").json
    assert again["evaluation"] == first["evaluation"] and again["fitted_on"] == first["fitted_on"]
    assert "On held-out rows" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("form", [(), ("--as", "cargo")])
def test_an_export_moves_no_number_either(form):
    for name, classes in (("a.json", ["idle", "run"]), ("b.json", ["idle", "jam", "run"])):
        treegen("train", table(*classes), "-o", name)
    assert treegen("export", "a.json", "-o", "firmware", *form).status == 0
    refused = treegen("export", "b.json", "-o", "firmware", *form)
    assert refused.status == 2 and "--classes idle,run,jam" in refused.err
    assert treegen("export", "b.json", "-o", "firmware", *form, "--classes", "idle,run,jam").status == 0


def test_two_frames_do_not_share_the_default_folder(iris, tennis):
    for _ in range(2):
        build(pd.read_csv(iris), checks="none")
    with pytest.raises(InputError, match="sepal_length"):
        build(pd.read_csv(tennis), checks="none")
