"""Running firmware in simavr, which counts cycles exactly."""

import shlex
from pathlib import Path

import numpy as np

from treegen.chips.building import TIMED
from treegen.chips.compilers import find_compiler
from treegen.chips.facts import Target
from treegen.chips.failures import CannotRun, ProgramError, TooLarge
from treegen.chips.image import Image
from treegen.chips.installing import install_command
from treegen.chips.outcome import STEP_LIMIT, Outcome
from treegen.chips.programs import HARNESS, cached, excerpt, find_all, invoke
from treegen.chips.protocol import Adapter

_CRASHED, _HUNG, _OUT_OF_RAM = 2, 3, 4  # simavr-runner.c's exit statuses


def simavr_runner() -> Path:
    """Return the program around libsimavr, which is built on first use, or raise CannotRun."""
    source, compiler = HARNESS / "simavr-runner.c", find_compiler(Target())

    def build(folder: Path) -> None:
        command = [*compiler.link, "-O2", str(source), *_library_flags(), "-o", "simavr-runner.exe"]
        if invoke(command, folder).returncode:
            raise CannotRun("Found no simavr library.", install_command("simavr"))

    return cached("simavr", (source.read_bytes(), compiler), build) / "simavr-runner.exe"


def run_avr(image: Image, spec: Adapter, rows: bytes, target: Target, folder: Path) -> Outcome:
    flash = bytearray()
    for address, data in sorted(image.contents):
        flash = flash.ljust(address, b"\xff") + data
    (folder / "flash.bin").write_bytes(flash)
    (folder / "rows.in").write_bytes(rows)
    static_end = image.symbols["_end"] & 0xFFFF  # the linker sets RAM apart from flash by a high bit
    arguments = target.part, image.symbols[TIMED], static_end, STEP_LIMIT
    done = invoke([simavr_runner(), *map(str, arguments)], folder)
    if done.returncode == _OUT_OF_RAM:
        raise TooLarge(f"The stack outgrew the RAM of the {target.part}.")
    if done.returncode not in (0, _CRASHED, _HUNG):
        raise CannotRun(f"simavr stopped with status {done.returncode}. {excerpt(done.stdout)}")
    answers = (folder / "rows.out").read_bytes()
    if done.returncode:
        what = "hung" if done.returncode == _HUNG else "crashed"
        raise ProgramError(f"The code {what}.", len(answers) // spec.answer_bytes)
    costs, stacks = np.fromfile(folder / "costs.out", np.uint32).reshape(-1, 2).T
    return Outcome(answers, costs, stacks)


def _library_flags() -> list[str]:
    """Ask pkg-config, which knows of libraries outside the compiler's own folders, as Homebrew's are."""
    for program in find_all(["pkg-config"])[:1]:
        done = invoke([program, "--cflags", "--libs", "simavr"])
        if not done.returncode:
            include = invoke([program, "--variable=includedir", "simavr"]).stdout.strip()
            return [f"-I{include}", *shlex.split(done.stdout), "-lelf"]
    return ["-lsimavr", "-lelf"]
