"""What linters, and a reader, make of the output."""

import itertools
import re
import shutil
from pathlib import Path

import pytest
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support.models import floats
from tests.support.toolchain import includes, succeed, write
from treegen import chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Threshold, Tree
from treegen.model.wording import describe
from treegen.targets import CHIPS, GOALS, LANGUAGES, LAYOUTS


def every_layout(trials, language):
    chip_names = [chip for chip in CHIPS if language != "rust" or chip != "avr"]
    return [
        trial.code(
            language, Options(chip_names[n % len(chip_names)], GOALS[n // 4 % 2], layout), True, layout
        )
        for n, (trial, layout) in enumerate(itertools.product(trials, LAYOUTS))
    ]


@pytest.mark.parametrize("choose", [min, max])
def test_clippy_is_content_whether_or_not_the_module_is_public(trials, tmp_path, choose):
    rustc = choose(chips.rust_compilers(), key=lambda found: found.release)
    clippy = shutil.which("clippy-driver", path=Path(rustc.program).parent)
    codes = every_layout(trials, "rust")
    write(tmp_path, *codes)
    modules = "".join(f"{'pub ' * (n % 3 == 0)}mod {code.name};\n" for n, code in enumerate(codes))
    (tmp_path / "lib.rs").write_text(f"#![no_std]\n#![forbid(unsafe_code)]\n{modules}")
    flags = [
        "--edition=2021",
        "--crate-type=lib",
        "--emit=metadata",
        "-Dwarnings",
        f"--sysroot={rustc.sysroot}",
    ]
    succeed([clippy, *flags, "lib.rs"], tmp_path)


def binary_votes():
    """It stops early where its unsigned sum is still 0, and tests a flag."""
    stumps = (Tree((Threshold(n, 0.5, False), Leaf((1.0, 0.0)), Leaf((0.0, 1.0)))) for n in range(5))
    return Model((*floats(4), Feature("flag", "uint8")), tuple(stumps), (0.0, 0.0), (0, 1), divisor=5)


@pytest.mark.parametrize(("language", "suffix", "first"), [("c", "c", 0), ("cpp", "cpp", 1)])
def test_cppcheck_finds_nothing(trials, tmp_path, language, suffix, first):
    codes = every_layout(trials, language)[first::6]
    codes.append(trials[-1].code(language, Options("cortex-m4f", layout="branches")))  # it prepares readings
    codes.append(generate(binary_votes(), "votes", language, Options(layout="branches")))
    write(tmp_path, *codes)
    (tmp_path / f"all.{suffix}").write_text(includes(codes))
    checks = ["--enable=style", "--error-exitcode=1", "--quiet", "-D__GNUC__"]
    succeed(["cppcheck", *checks, f"all.{suffix}"], tmp_path)


def test_c_defines_no_macro_or_helper_that_it_does_not_use(trials):
    for code in every_layout(trials, "c"):
        body = code.text.partition("_COUNT")[2].partition("\n\n")[2]
        public = {f"{code.name}_{own}" for own in ("predict", "probabilities", "score", "rule", "class_name")}
        macros = re.findall(r"^#define (\w+)", body, re.M)
        functions = re.findall(r"^(?:static|\w+_(?:INLINE|APART|SELDOM)) [^=\n(\[]*?(\w+)\(", body, re.M)
        defined = [*macros, *functions]
        unused = [
            own for own in set(defined) - public if len(re.findall(rf"\b{own}\b", body)) <= defined.count(own)
        ]
        assert not unused, code.filename


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_code_for_a_named_chip_holds_nothing_for_the_others(trials, language):
    marks = {"avr": "AVR|PROGMEM", "xtensa": "ESP8266|XTENSA"}
    for code in every_layout(trials, language):
        if (chip := code.plan.options.chip) != "generic":
            foreign = ["__ARM|__riscv|__x86", *(mark for own, mark in marks.items() if own != chip)]
            assert not re.findall("|".join(foreign), code.text), code.filename


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_condition_reads_as_explain_words_it(language):
    """The tree is a chain, so each split's one leaf is what its `if` guards."""
    features = floats(4)
    splits = [Threshold(n, n + 0.5, n % 2 == 0) for n in range(4)]
    leaves = [Leaf((float(n),), 1) for n in range(5)]
    nodes = splits[0], leaves[0], splits[1], leaves[1], splits[2], splits[3], *leaves[2:]
    text = generate(Model(features, (Tree(nodes),), (0.0,)), "m", language, Options(layout="branches")).text
    found = re.findall(r"if .*?(at_most|above)(_or_missing)?\(\w+(?:\.|->)(x\d), (\d\.5)", text.lower())
    worded = {
        f"{name} {'>' if side == 'above' else '<='} {limit}{missing.replace('_', ' ')}"
        for side, missing, name, limit in found
    }
    guarded = zip(splits, (0, 0, 1, 0), strict=True)
    assert worded == {describe(features[split.feature], split, child) for split, child in guarded}


def test_a_small_tree_is_a_short_file_with_its_support_last():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = treegen.convert(DecisionTreeClassifier(max_leaf_nodes=4, random_state=0).fit(X, y))
    text = generate(model, "iris", "c", Options("cortex-m4f"), model.encode(X)).text
    assert text.count("\n") <= 130
    assert text.index("---- The tree") == text.rindex("/* ----", 0, text.index("\n{\n")) + len("/* ")


def test_c_has_no_long_line_trailing_space_or_double_gap(trials):
    for trial, layout in itertools.product(trials, ("table", "branches")):
        text = trial.code("c", Options(layout=layout)).text
        assert [
            line
            for line in text.splitlines()
            if (layout == "table" and len(line) > 120) or line != line.rstrip()
        ] == []
        assert "\n\n\n" not in text
        assert text.endswith("#endif\n")
