import importlib
from dataclasses import replace
from pathlib import Path

import joblib
import pandas as pd
import pytest
import xgboost
from packaging.version import Version
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.support.cli import treegen
from tests.support.tools import hide_tools
from treegen import ID3Classifier, chips, convert, load

UNCHECKED = "--checks", "none"
C_ON_HOST = "--checks", "host", "--lang", "c"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def test_a_table_becomes_checked_and_measured_code(sensors):
    result = treegen("build", sensors, "--json")
    facts = result.json
    assert result.status == 0
    assert names("sensors_treegen") == ["model.h", "model.hpp", "model.json", "model.rs", "report.html"]
    assert facts["evaluation"]["rows"] == 750 and facts["evaluation"]["accuracy"] > 0.9
    assert list(facts["left_out"]) == ["timestamp"]
    checks = facts["verification"]["checks"]
    assert {(each["language"], each["target"]) for each in checks} == {
        *((language, "host") for language in ("c", "cpp", "rust")),
        *(("c", chip) for chip in chips.SIMULATED),
    }
    assert all(each["status"] == "passed" and each["data_rows"] == 3000 for each in checks)
    assert [cost["target"] for cost in facts["simulated_costs"] if cost["mean"]] == list(chips.SIMULATED)
    assert facts["model"]["id"] == f"{load('sensors_treegen/model.json').fingerprint:08X}"


def test_the_summary_says_what_a_user_needs_next():
    rows = "".join(f"{n},{n * 37 % 200},7,{'hot' if n * 37 % 200 > 90 else 'cold'}\n" for n in range(1, 121))
    Path("oven.csv").write_text("id,heat,volts,state\n" + rows)
    result = treegen("build", "oven.csv", "--chip", "avr", "--lang", "c", "--name", "oven", "--keep", "volts")
    words = " ".join(result.out.split())
    for expected in (
        "heat <=",
        "held-out rows",
        "Left out: id",
        "Never read: volts",
        "passed C on simulated AVR: 120 data rows",
        "simulated flash B RAM B mean worst seen bound AVR",
        "--type heat=uint8",
        "oven.json, oven.h",
        "oven_predict(&in)",
    ):
        assert expected in words
    assert result.status == 0 and len(result.out.splitlines()) < 45


def test_the_same_input_gives_the_same_bytes(iris):
    for folder in ("first", "second"):
        treegen("build", iris, "-o", folder, *UNCHECKED)
    assert sorted(contents("first").values()) == sorted(contents("second").values())


def test_options_reach_the_reader_the_trainer_and_the_code():
    rows = "".join(f"{'ab'[n % 2]};{n % 7};{n % 2},5;{n % 3}\n" for n in range(40))
    Path("log.txt").write_bytes(("größe;a;b;c\n" + rows).encode("cp1252"))
    reading = "--encoding", "cp1252", "--label", "1", "--categorical", "c", "--type", "a=int16"
    code = "--inputs", "array", "--layout", "table", "--optimize", "size", "--lang", "cpp"
    facts = treegen("build", "log.txt", *reading, "--max-depth", "1", *code, *UNCHECKED, "--json").json
    assert (facts["model"]["target"], facts["model"]["depth"]) == ("größe", 1)
    assert [each["type"] for each in facts["model"]["features"]] == ["int16", "float32", "category"]
    (code,) = facts["code"]
    assert (code["file"], code["inputs"], code["layout"]) == ("model.hpp", "array", "table")


def test_with_no_compiler_the_files_are_written_and_called_unchecked(tennis, monkeypatch, tmp_path):
    hide_tools(monkeypatch, tmp_path)
    result = treegen("build", tennis, "-o", "out")
    assert result.status == 0 and "model.h" in names("out")
    assert "unchecked" in result.out and "not run" in result.out and "passed" not in result.out
    assert "Unchecked" in Path("out/report.html").read_text(encoding="utf-8")


def test_code_that_fails_its_check_replaces_nothing(pump_json, monkeypatch):
    treegen("build", pump_json, "-o", "out", *UNCHECKED)
    before, emit = contents("out"), importlib.import_module("treegen.driver.generating")
    generate_all = emit.generate_all

    def damaged(*arguments):
        return [replace(code, text=code.text.replace("2.75", "2.875")) for code in generate_all(*arguments)]

    monkeypatch.setattr(emit, "generate_all", damaged)
    result = treegen("build", pump_json, "-o", "out", "--layout", "branches", *C_ON_HOST, "--json")
    assert result.status == 1 and "Nothing was written" in result.err
    assert not result.json["verification"]["passed"] and not result.json["files"]
    assert contents("out") == before


@pytest.mark.parametrize(("asked", "status"), [((), 0), (("--chip", "avr"), 1)])
def test_a_chip_without_room_fails_only_if_it_was_asked_for(pump_json, monkeypatch, asked, status):
    run = chips.run

    def no_room_on_chips(code, rows, target):
        if target.chip != "host":
            raise chips.TooLarge("The program is too large for the chip's memory.")
        return run(code, rows, target)

    monkeypatch.setattr(chips, "run", no_room_on_chips)
    result = treegen("build", pump_json, "-o", "out", "--lang", "c", *asked)
    assert result.status == status and Path("out").exists() == (status == 0)
    assert "too large" in result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv"),
        (["good.csv", "--label", "nope"], "nope"),
        (["empty.csv"], "empty.csv"),
        (["one_class.csv"], "one class"),
        (["damaged.json"], "damaged"),
        (["good.csv", "--name", "2 fast"], "2 fast"),
        (["good.csv", "--type", "x"], "COLUMN=TYPE"),
        (["good.csv", "--board", "uno", "--chip", "rv32imac"], "--chip"),
        (["good.csv", "--board", "uno", "--lang", "rust"], "C or C++"),
        (["good.csv", "--cycles", "500"], "--flash"),
        (["good.csv", "--flash", "lots"], "lots"),
        (["good.csv", "--flash", "2k", "--layout", "table"], "--layout"),
        (["good.csv", "--voting", "hard"], "--voting"),
        (["pump.json", "--max-depth", "2"], "--max-depth"),
        (["pump.json", "--voting", "hard", "--test", "pump.csv"], "label"),
        (["pump.json", "damaged.json"], "one at a time"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_earlier_output(pump_json, arguments, cause):
    texts = {"good.csv": "x,y\n" + "1,a\n2,b\n" * 5, "empty.csv": "", "one_class.csv": "x,y\n1,a\n5,a\n2,a\n"}
    for name, text in {**texts, "damaged.json": pump_json.read_text()[:200]}.items():
        Path(name).write_text(text)
    treegen("build", pump_json, "-o", "out", "--lang", "c", *UNCHECKED)
    before = contents("out")
    result = treegen("build", *arguments, "-o", "out", *UNCHECKED)
    assert (result.status, result.out) == (2, "")
    assert result.err.count("error:") == 1 and cause in result.err.partition("error:")[2]
    assert contents("out") == before


@pytest.mark.parametrize("name", ["model.json", "model.hpp", "report.html"])
def test_a_strangers_file_stops_the_whole_build(pump_json, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert treegen("build", pump_json, "-o", "out", *UNCHECKED).status == 2
    assert contents("out") == {Path("out", name): b"mine"}


def test_an_input_that_treegen_wrote_is_never_overwritten(iris):
    treegen("train", iris, "--model", "forest", "--trees", "3", "--min-samples-leaf", "9", "-o", "out")
    saved = Path("out/model.json")
    before = saved.read_bytes(), saved.stat().st_ino
    assert treegen("build", saved, "-o", "out", *UNCHECKED).status == 0
    refused = treegen("build", "out", "-o", "out/../out", "--voting", "hard", *UNCHECKED)
    assert refused.status == 2 and "is an input" in refused.err
    assert (saved.read_bytes(), saved.stat().st_ino) == before


def test_code_of_an_earlier_model_goes_and_code_of_this_one_stays(pump_json, tennis):
    treegen("build", tennis, "-o", "out", *UNCHECKED)
    Path("out/model.hpp").write_text("mine")
    result = treegen("build", pump_json, "-o", "out", "--lang", "c", *UNCHECKED)
    assert "Removed" in result.err and names("out") == ["model.h", "model.hpp", "model.json", "report.html"]
    treegen("build", pump_json, "-o", "out", "--lang", "rust", *UNCHECKED)
    assert {"model.h", "model.rs"} < set(names("out"))
    renamed = treegen("build", tennis, "-o", "out", "--name", "tennis", "--lang", "c", *UNCHECKED)
    assert "also holds model.json" in renamed.err and "model.h" in names("out")


def test_a_board_gets_a_project_that_cannot_fall_behind(pump_json, tennis):
    facts = treegen("build", pump_json, "--board", "uno", "-o", "out", *UNCHECKED, "--json").json
    assert facts["code"][0]["chip"] == "avr" and Path("out/platformio.ini").is_file()
    assert Path("out/lib/model/src/model.h").read_bytes() == Path("out/model.h").read_bytes()
    before = contents("out")
    result = treegen("build", tennis, "-o", "out", *UNCHECKED)
    assert result.status == 2 and "--board" in result.err and contents("out") == before


def test_a_pickle_needs_consent_and_hard_voting_is_measured(iris):
    frame = pd.read_csv(iris)
    forest = RandomForestClassifier(3, max_depth=2, random_state=0)
    joblib.dump(forest.fit(frame.iloc[:, :-1], frame.species), "forest.pkl")
    refused = treegen("build", "forest.pkl")
    assert refused.status == 2 and "--allow-pickle" in refused.err
    result = treegen("build", "forest.pkl", iris, "--allow-pickle", "--voting", "hard", *C_ON_HOST, "--json")
    assert result.json["hard_voting"]["rows"] == 150 and "of 150 rows" in result.err
    assert result.json["verification"]["passed"]
    assert result.json["evaluation"] is None  # it was trained on those rows


def test_a_model_without_names_keeps_its_array_when_given_data(iris):
    frame = pd.read_csv(iris)
    joblib.dump(DecisionTreeClassifier().fit(frame.iloc[:, :-1].to_numpy(), frame.species), "tree.pkl")
    arguments = "tree.pkl", "--allow-pickle", "--test", iris, "--label", "species"
    facts = treegen("build", *arguments, *C_ON_HOST, "--json").json
    assert facts["code"][0]["inputs"] == "array" and facts["evaluation"]["accuracy"] == 1
    assert treegen("predict", "tree_treegen", iris).out.split() == frame.species.tolist()


def test_an_xgboost_file_with_categories_is_checked_on_its_table(tennis):
    frame = pd.read_csv(tennis, dtype="category")
    booster = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True, min_child_weight=0, n_jobs=1)
    booster.fit(frame.iloc[:, :-1], frame.play == "yes").save_model("boosted.json")
    if Version(xgboost.__version__) < Version("3.1"):  # it saved no labels
        assert "restore them in Python" in treegen("build", "boosted.json", "--data", tennis).err
        Path("boosted.json").unlink()
        convert(booster, data=frame.iloc[:, :-1]).save("boosted.json")
    facts = treegen("build", "boosted.json", "--data", tennis, *C_ON_HOST, "--json").json
    assert facts["verification"]["checks"][0]["data_rows"] == 14 and facts["verification"]["passed"]
    assert "MODEL_OUTLOOK_SUNNY" in Path("boosted_treegen/model.h").read_text()


def test_text_for_categories_known_by_number_is_explained(tennis):
    frame = pd.read_csv(tennis, dtype="category")
    codes = frame.iloc[:, :-1].apply(lambda column: column.cat.codes)
    ID3Classifier(categorical="all", prune=False).fit(codes, frame.play).model_.save("coded.json")
    result = treegen("predict", "coded.json", tennis)
    assert result.status == 2 and "only by number" in result.err


def test_a_budget_is_kept_by_the_files_that_are_written(tennis):
    limits = "--flash", "200", "--chip", "avr", "--hold-out", "shuffle"
    with joblib.parallel_config("sequential"):  # workers would each import scikit-learn
        facts = treegen("build", tennis, *limits, "--lang", "c", "--json").json
    assert facts["simulated_costs"][0]["flash"] <= 200
    assert sum(point["chosen"] for point in facts["search"]["points"]) == 1
    assert '<circle class="chosen"' in Path("play_tennis_treegen/report.html").read_text(encoding="utf-8")


def test_users_text_is_neither_markup_nor_control_codes():
    rows = "[/bold],\x1b[31mred\n:smile:,[link=x]y\n" * 6
    Path("odd [b].csv").write_text("[red]key,label\x07\n" + rows)
    result = treegen("build", "odd [b].csv", *UNCHECKED)
    assert result.status == 0 and not {"\x1b", "\x07"} & set(result.out + result.err)
    for shown in ("[red]key", "[/bold]", ":smile:", "[link=x]y", "odd [b]_treegen"):
        assert shown in result.out


def test_other_json_in_the_folder_is_not_taken_for_a_model(pump_json):
    assert treegen("export", pump_json, "--as", "platformio", "-o", "out").status == 0
    Path("out/empty.json").touch()
    Path("out/logs.json").mkdir()
    built = treegen("build", pump_json, "-o", "out", *UNCHECKED)
    assert built.status == 0 and "also holds" not in built.err
    assert treegen("predict", "out", "pump.csv").out == "healthy\nworn\nfailing\n"


@pytest.fixture
def booster_file(iris):
    table = pd.read_csv(iris)
    booster = xgboost.XGBRegressor(n_estimators=20, max_depth=4, n_jobs=1)
    booster.fit(table.iloc[:, :3], table.iloc[:, 3]).save_model("xgb.json")
    return "xgb.json"


def test_a_trained_model_is_held_to_a_budget_whole_or_refused(booster_file):
    def build(flash):
        options = "--flash", flash, "--chip", "cortex-m0plus", "--lang", "c", "--json"
        return treegen("build", booster_file, *options)

    refused = build("700")
    assert refused.status == 1 and "of its 20 trees would fit" in refused.err
    assert not Path("xgb_treegen").exists()
    roomy = build("64k").json
    flash = roomy["simulated_costs"][0]["flash"]
    assert roomy["code"][0]["layout"] == "branches" and roomy["code"][0]["optimize"] == "speed"
    tight = build(flash - 1).json
    assert tight["code"][0]["layout"] == "table" and tight["model"] == roomy["model"]
    assert tight["simulated_costs"][0]["flash"] < flash


def test_a_budget_writes_only_the_languages_that_it_measured(booster_file):
    result = treegen("build", booster_file, "--flash", "4500", "--chip", "cortex-m3", *UNCHECKED, "--json")
    assert [own["language"] for own in result.json["code"]] == ["c", "cpp"] and "--lang rust" in result.err


def test_rust_is_held_to_the_budget_when_it_is_asked_for(booster_file):
    result = treegen("build", booster_file, "--flash", "4500", "--chip", "avr", "--lang", "rust", *UNCHECKED)
    assert result.status == 1 and "the budget is 4,500" in result.err


def test_boosting_learns_only_what_float32_can_tell_apart():
    rows = (f"{48.8566 + step * 1e-6:.6f},{'ab'[step // 7 % 2]}\n" for step in range(200))
    Path("walk.csv").write_text("latitude,zone\n" + "".join(rows))
    options = "--model", "boosting", "--trees", "3", "--hold-out", "shuffle"
    result = treegen("build", "walk.csv", *options, *C_ON_HOST)
    assert result.status == 0 and "float32" not in result.err
