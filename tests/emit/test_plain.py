"""The plain layout keeps to the standard languages, and to MISRA C."""

import re

import pytest

from tests.emit.test_names import odd_model
from tests.support.models import floats, pump_tree
from tests.support.toolchain import compiled, includes, write
from tests.support.trials import Trial, faults
from treegen import chips
from treegen.chips import Target
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Leaf, Model, Threshold, Tree
from treegen.targets import LANGUAGES

PLAIN = Options(layout="plain")
MANUAL = chips.HARNESS.parents[1] / "docs/generated-code.md"
# Every advisory rule of MISRA C:2012. The others are mandatory or required.
ADVISORY = """1.2 2.3 2.4 2.5 2.6 2.7 4.2 5.9 8.7 8.9 8.11 8.13 10.5 11.4 11.5 12.1 12.3 12.4 13.3 13.4 15.1
15.4 15.5 17.5 17.8 18.4 18.5 19.2 20.1 20.5 20.10 21.12"""


def misra_findings(folder, codes):
    """Map each rule that cppcheck's add-on finds broken to one place where it is."""
    write(folder, *codes)
    (folder / "all.c").write_text(includes(codes))
    command = ["cppcheck", "--addon=misra", "--enable=style", "--quiet", "--std=c99", "-DFLT_EVAL_METHOD=0"]
    printed = chips.invoke([*command, "--template={id} {file}:{line} {message}", "all.c"], folder).stdout
    assert not re.search("^(syntaxError|internal|cppcheckError|preprocessorError)", printed, re.M), printed
    return dict(re.findall(r"^misra-c2012-(\S+) (\S+)", printed, re.M))


def test_misra_finds_only_the_advisory_rules_that_the_manual_lists(trials, tmp_path):
    codes = [trial.code("c", PLAIN) for trial in trials[:-1]]
    codes.append(generate(odd_model(("温度 high", "http://a", "why??!", "b")), "odd", options=PLAIN))
    found = misra_findings(tmp_path, codes)
    listed = set(re.findall(r"^\| (\d+\.\d+) \|", MANUAL.read_text(encoding="utf-8"), re.M))
    assert listed <= set(ADVISORY.split())
    assert "15.5" in found  # so the add-on ran
    assert {rule: place for rule, place in found.items() if rule not in listed} == {}


@pytest.mark.parametrize("language", LANGUAGES)
def test_it_holds_no_extension_assembly_or_punning(trials, language):
    for trial in trials:
        text = trial.code(language, PLAIN).text
        assert not re.findall(
            r"__attribute__|__asm__|__builtin|#pragma|union|memcpy|_bits|void \*|unsafe", text
        )


def test_it_reads_as_ordinary_comparisons():
    assert "if (in->vibration <= 2.5f) {" in generate(pump_tree(), options=PLAIN).text
    assert "if x.vibration <= 2.5 {" in generate(pump_tree(), language="rust", options=PLAIN).text


@pytest.mark.parametrize(
    ("compiler", "flag"), [("gcc", "-ffast-math"), ("clang", "-ffinite-math-only"), ("gcc", "-Ofast")]
)
def test_it_refuses_to_compile_where_nan_could_go_astray(tmp_path, compiler, flag):
    code = generate(pump_tree(), options=PLAIN)
    write(tmp_path, code)
    with pytest.raises(AssertionError, match="without fast-math"):
        compiled(tmp_path, includes([code]), target=Target(compiler=compiler, flags=(flag,)))


@pytest.mark.parametrize("language", LANGUAGES)
def test_nan_takes_its_side_below_the_depth_at_which_either_side_may_nest(language):
    """Each split keeps NaN on its small side, so going by NaN alone would nest 300 deep."""
    splits = (node for n in range(300) for node in (Threshold(n % 150, n - 150.0, True), Leaf((float(n),))))
    trial = Trial("deep", Model(floats(150), (Tree((*splits, Leaf((-1.0,)))),), (0.0,)))
    code = trial.code(language, PLAIN)
    assert "is_nan" in code.text
    assert not faults([(trial, code)], Target(level="-O0"))
