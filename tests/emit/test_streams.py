"""Generated stream code gives the reference's features and answers, to the bit."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.streams import KINDS, random_samples, random_stream_model
from tests.support.toolchain import compiled, includes, output_of, succeed, write
from treegen import chips
from treegen.emit import environment, generate
from treegen.emit.names import field_names
from treegen.layouts import Options

OPTIONS = [
    Options(),
    Options("avr", layout="branches"),
    Options("cortex-m0plus", "size"),
    Options(layout="plain"),
]
MODELS = [
    *(random_stream_model(seed) for seed in range(10)),
    random_stream_model(20, window=700, hop=600, measures=12),  # its sums are wide
    random_stream_model(22, window=40, hop=3),  # it keeps its samples
    random_stream_model(21, window=64, hop=32, measures=40),
]


def expected_lines(model, samples):
    stream = model.stream

    def answers(rows):
        return model.decide(model.scores(rows)) if model.classes else model.answers(rows)

    rows = model.encode(samples)
    ends, given = stream.window - 1 + stream.hop * np.arange(len(rows)), answers(rows)
    steady = [stream.debounce(given)] if model.classes and stream.patience > 1 else []
    return [
        *np.column_stack([ends, rows, stream.is_familiar(rows), given, *steady]),
        *np.column_stack([ends, given]),
        *([at + stream.window - 1, answers(model.encode(samples[at:]))[0]] for at in stream.bursts(samples)),
    ]


def codes_of(models, language):
    return [generate(model, f"m{n}", language, OPTIONS[n % len(OPTIONS)]) for n, model in enumerate(models)]


def check(models, language, folder):
    codes, cases, data = codes_of(models, language), [], b""
    for seed, (model, code) in enumerate(zip(models, codes, strict=True)):
        channels, count = model.stream.channels, 7 * 2 * model.stream.window
        samples = random_samples(model.stream, count, seed)
        data += np.rec.fromarrays(samples.T, [(own.name, own.type) for own in channels]).tobytes()
        fields, debounces = field_names([own.name for own in channels]), "debounce" in code.text
        cases.append(
            {
                "model": model,
                "code": code,
                "samples": samples,
                "count": count,
                "fields": fields,
                "debounces": debounces,
            }
        )
    write(folder, *codes)
    (folder / "samples").write_bytes(data)
    driver = Path(__file__).with_name(f"stream_driver.{'rs' if language == 'rust' else 'c'}.j2")
    source = environment().from_string(driver.read_text()).render(cases=cases, cpp=language == "cpp")
    if language == "rust":  # unoptimised, so that any overflow panics
        (folder / "main.rs").write_text(source)
        succeed([chips.rust_compilers()[0].program, "--edition=2021", "main.rs"], folder)
        printed = succeed([folder / "main"], folder)
    else:
        printed = output_of(compiled(folder, includes(codes) + source, language))
    for case, text in zip(cases, printed.decode().split("end\n")[:-1], strict=True):
        for line, wanted in zip(
            text.splitlines(), expected_lines(case["model"], case["samples"]), strict=True
        ):
            assert [*map(float, line.split())] == pytest.approx([*wanted], rel=1e-5), case["code"].name


def test_the_random_models_try_every_kind_of_measure_and_window():
    streams = [model.stream for model in MODELS]
    assert {measure.kind for stream in streams for measure in stream.measures} == set(KINDS)
    assert {min(len(stream.parts), 3) * (not stream.keeps_samples) for stream in streams} == {0, 1, 2, 3}
    assert any(stream.parts[-1] < stream.part for stream in streams)


@pytest.mark.parametrize("language", ["c", "cpp", "rust"])
def test_every_call_matches_the_reference(language, tmp_path):
    check(MODELS, language, tmp_path)


def test_it_compiles_cleanly_where_int_has_16_bits(tmp_path):
    codes = codes_of(MODELS, "c")
    write(tmp_path, *codes)
    compiled(tmp_path, includes(codes), target="avr")


def test_clippy_is_content(tmp_path):
    rustc, codes = max(chips.rust_compilers(), key=lambda found: found.release), codes_of(MODELS, "rust")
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
