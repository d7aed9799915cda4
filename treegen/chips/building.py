"""Compiling a model with its adapter, and linking it into a program."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from treegen.chips.compilers import DIALECTS, find_compiler
from treegen.chips.facts import AVR_PARTS, HOST, Target
from treegen.chips.failures import CannotRun, ProgramError, TooLarge
from treegen.chips.image import Image, read_image
from treegen.chips.programs import HARNESS, excerpt, invoke
from treegen.chips.protocol import Adapter, Call, adapter
from treegen.chips.rust import rust_command
from treegen.emit import Code

WARNINGS = ("-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-pedantic", "-Werror")
TIMED = "treegen_harness_predict"

_SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g")
_NO_ROOM = re.compile(r"will not fit in region|region .* overflowed|is not within region")


@dataclass(frozen=True)
class Source:
    """Any C or C++ that defines `uint32_t treegen_harness_predict(const void *row, float *outputs)`.

    The function has C linkage. It returns the answer's bits, and may write `outputs` floats.
    """

    text: str
    language: Literal["c", "cpp"] = "c"
    outputs: int = 0


def compile_model(model: Code | Source, target: Target, call: Call, folder: Path) -> str:
    """Compile into an object file or library in `folder`, and return its name."""
    if isinstance(model, Source):
        (folder / "source").write_text(model.text, encoding="utf-8")
        source, flags = "source", (*DIALECTS[model.language], "-w", _newer_standard(model))
    elif not model.backend.is_header:
        if not target.facts.rust_triple:
            raise CannotRun(f"treegen cannot build Rust for {target.facts.title}.")
        if target.part == "atmega2560":
            raise TooLarge("treegen cannot build Rust for the ATmega2560, which a program past 64 KB needs.")
        return rust_library(model, folder, target.facts.rust_triple, call, target).name
    else:
        source, flags = _write_sources(model, target, call, folder), (*DIALECTS[model.language], *WARNINGS)
    compiler = find_compiler(target, model.language)
    command = [*compiler.compile, *flags, *_code_flags(target), f"-I{HARNESS}", *target.flags]
    if target.sanitize and "clang" in compiler.version:
        command.append("-fno-sanitize=function")  # it needs C++'s run-time library, and finds only bad casts
    _build([*command, "-c", source, "-o", "model.o"], folder)
    return "model.o"


def rust_library(
    code: Code, folder: Path, triple: str, call: Call = "predict", target: Target | None = None
) -> Path:
    """Build a Rust model and its adapter as a static library for a bare-metal triple, in `folder`."""
    target = target or Target(level="-Os")
    folder.mkdir(parents=True, exist_ok=True)
    flags = ("--crate-type=staticlib", "-Clto", "-Ccodegen-units=1", "-o", "libtreegen_model.a")
    _rustc(code, target, call, folder, triple, "harness-library.rs", flags)
    return folder / flags[-1]


def host_program(model: Code | Source, spec: Adapter, target: Target, call: Call, folder: Path) -> Path:
    program = folder / "harness.exe"  # Windows needs the suffix, and no other system minds it
    if isinstance(model, Code) and not model.backend.is_header:
        _rustc(model, target, call, folder, None, "harness-host.rs", ("-o", program.name))
    else:
        compiled = compile_model(model, target, call, folder)
        _link([compiled, *_driver("harness-host.c", spec)], target, folder, program.name)
    return program


def firmware(compiled: str, spec: Adapter, target: Target, folder: Path) -> Image:
    """Link what `compile_model` made with the driver that the target's simulator expects."""
    driver = "harness-avr.c" if target.chip == "avr" else "harness-emulated.c"
    return _image([compiled, *_driver(driver, spec)], target, folder)


def size_probe(compiled: str, target: Target, folder: Path) -> Image:
    """Link a program that does nothing with the model but make the timed call."""
    if target.facts.simulator:
        return _image([compiled, HARNESS / "harness-size.c"], target, folder)
    # With no C library or memory map to link against, keep just what the call reaches.
    keep = ["-nostdlib", "-r", f"-Wl,--gc-sections,-e,{TIMED}"]
    _build([*find_compiler(target).link, *keep, compiled, "-o", "image.elf"], folder)
    return read_image(folder / "image.elf")


def _write_sources(code: Code, target: Target, call: Call, folder: Path) -> str:
    joint = adapter(code, call)
    # Said here, since avr-gcc takes a very large input for a mistake in the code.
    if target.chip == "avr" and target.part and joint.row_bytes > AVR_PARTS[target.part].ram:
        raise TooLarge(
            f"One input takes {joint.row_bytes:,} bytes, which is more RAM than the {target.part} has."
        )
    for name, text in ((code.filename, code.text), (joint.filename, joint.text)):
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return joint.filename


def _newer_standard(source: Source) -> str:
    return "-std=gnu11" if source.language == "c" else "-std=gnu++14"


def _code_flags(target: Target) -> list[str]:
    flags = [target.optimization, "-ffunction-sections", "-fdata-sections"]
    if target.chip == "avr":
        flags.append(f"-mmcu={target.part}")
    if target.sanitize and target.chip == HOST:
        flags += _SANITIZERS
    return flags


def _driver(name: str, spec: Adapter) -> list[str | Path]:
    sizes = [f"-DROW_BYTES={spec.row_bytes}", f"-DANSWER_WORDS={spec.answer_bytes // 4}"]
    files = [name] if spec.text else [name, spec.filename]
    return ["-std=c99", "-fno-strict-aliasing", *sizes, *(HARNESS / file for file in files)]


def _rustc(
    code: Code, target: Target, call: Call, folder: Path, triple: str | None, root: str, flags: Sequence[str]
) -> None:
    command = rust_command(triple, target.compiler)
    _write_sources(code, target, call, folder)
    shutil.copyfile(HARNESS / root, folder / root)
    level = f"-Copt-level={target.optimization.removeprefix('-O')}"
    checks = f"-Cdebug-assertions={'on' if target.sanitize else 'off'}"
    _build([*command, "--edition=2021", "-Dwarnings", level, checks, *flags, *target.flags, root], folder)


def _link(inputs: Sequence[str | Path], target: Target, folder: Path, output: str) -> None:
    is_rust = str(inputs[0]).endswith(".a")
    compiler = find_compiler(replace(target, compiler=None) if is_rust else target)
    is_same_compiler = not is_rust and compiler.link == compiler.compile
    flags = [*_code_flags(target), *(target.flags if is_same_compiler else ())]
    # A library gives only what the files before it ask for.
    _build([*compiler.link, *flags, *inputs[1:], inputs[0], *compiler.libraries, "-o", output], folder)


def _image(inputs: Sequence[str | Path], target: Target, folder: Path) -> Image:
    bare = ("-nostartfiles", "-Wl,-e,treegen_harness_start", "-T", HARNESS / "harness-emulated.ld")
    _link(
        [*inputs, *(() if target.chip == "avr" else bare), "-Wl,--gc-sections"], target, folder, "image.elf"
    )
    image = read_image(folder / "image.elf")
    part = AVR_PARTS[target.part] if target.chip == "avr" and target.part else None
    if part and (image.flash > part.flash or image.static_ram > part.ram):
        raise TooLarge(
            f"The program needs {image.flash:,} bytes of flash and {image.static_ram:,} of RAM, "
            f"and the {part.name} has {part.flash:,} and {part.ram:,}."
        )
    return image


def _build(command: Sequence[str | Path], folder: Path) -> None:
    done = invoke(command, folder)
    if _NO_ROOM.search(done.stdout):
        raise TooLarge("The program is too large for the chip's memory.")
    if "truncated to fit: R_AVR_7_PCREL" in done.stdout:
        raise ProgramError(
            "avr-gcc misjudged the reach of one of its own branches, as release 5.4 now and then does. "
            'Use a later avr-gcc, or other code, such as `layout="table"`.'
        )
    if done.returncode:
        raise ProgramError(f"{Path(command[0]).name} did not build the code:\n{excerpt(done.stdout)}")
