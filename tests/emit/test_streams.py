"""Generated stream code gives the reference's features and answers, to the bit."""

import shutil
from pathlib import Path

import pytest

from tests.support.streams import KINDS, random_stream_model
from tests.support.toolchain import compiled, includes, succeed, write
from treegen import chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.verification import check

OPTIONS = [
    Options(),
    Options("avr", layout="branches"),
    Options("cortex-m0plus", "size"),
    Options(layout="plain"),
]
MODELS = [
    *(random_stream_model(seed) for seed in range(4)),
    random_stream_model(20, window=700, hop=600, measures=12),  # its sums are wide
    random_stream_model(22, window=40, hop=3),  # it keeps its samples
    random_stream_model(23, window=64, hop=32, measures=60),
]


def codes_of(language):
    return [generate(model, f"m{n}", language, OPTIONS[n % len(OPTIONS)]) for n, model in enumerate(MODELS)]


def test_the_random_models_try_every_kind_of_measure_and_window():
    streams = [model.stream for model in MODELS]
    assert {measure.kind for stream in streams for measure in stream.measures} == set(KINDS)
    assert {min(len(stream.parts), 3) * (not stream.keeps_samples) for stream in streams} == {0, 1, 2, 3}
    assert any(stream.parts[-1] < stream.part for stream in streams)


@pytest.mark.parametrize(("number", "language"), [(-3, "c"), (-2, "cpp"), (-1, "c"), (-1, "rust")])
def test_every_call_matches_the_reference(number, language):
    """The campaign tries many more."""
    report = check([generate(MODELS[number], "m", language)], [chips.Target(level="-O0")])
    assert report.passed, report


def test_it_compiles_cleanly_where_int_has_16_bits(tmp_path):
    codes = codes_of("c")
    write(tmp_path, *codes)
    compiled(tmp_path, includes(codes), target="avr")


def test_clippy_is_content(tmp_path):
    rustc, codes = max(chips.rust_compilers(), key=lambda found: found.release), codes_of("rust")
    write(tmp_path, *codes)
    modules = "".join(f"{'pub ' * (n % 2)}mod {code.name};\n" for n, code in enumerate(codes))
    (tmp_path / "lib.rs").write_text(f"#![no_std]\n#![forbid(unsafe_code)]\n{modules}")
    flags = [
        "--edition=2021",
        "--crate-type=lib",
        "--emit=metadata",
        "-Dwarnings",
        f"--sysroot={rustc.sysroot}",
    ]
    succeed([shutil.which("clippy-driver", path=Path(rustc.program).parent), *flags, "lib.rs"], tmp_path)
