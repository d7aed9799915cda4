"""What linters, and a reader, make of the output."""

import itertools
import re
import shutil
from pathlib import Path

import pytest

from tests.support.toolchain import includes, succeed, write
from treegen import chips
from treegen.layouts import Options
from treegen.targets import CHIPS, GOALS, LAYOUTS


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


@pytest.mark.parametrize(("language", "suffix", "first"), [("c", "c", 0), ("cpp", "cpp", 1)])
def test_cppcheck_finds_nothing(trials, tmp_path, language, suffix, first):
    codes = every_layout(trials, language)[first::5]
    write(tmp_path, *codes)
    (tmp_path / f"all.{suffix}").write_text(includes(codes))
    checks = ["--enable=warning,performance,portability", "--error-exitcode=1", "--quiet", "-D__GNUC__"]
    succeed(["cppcheck", *checks, f"all.{suffix}"], tmp_path)


def test_c_defines_no_macro_or_helper_that_it_does_not_use(trials):
    for code in every_layout(trials, "c"):
        _, _, body = code.text.partition("---- Support")
        public = {f"{code.name}_{own}" for own in ("predict", "probabilities", "score", "rule", "class_name")}
        macros = re.findall(r"^#define (\w+)", body, re.M)
        functions = re.findall(r"^(?:static|\w+_(?:INLINE|APART|SELDOM)) [^=\n(\[]*?(\w+)\(", body, re.M)
        defined = [*macros, *functions]
        unused = [
            own for own in set(defined) - public if len(re.findall(rf"\b{own}\b", body)) <= defined.count(own)
        ]
        assert not unused, code.filename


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
