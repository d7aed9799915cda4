"""Getting a model's answers from the host or from a simulated chip."""

import subprocess
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from treegen.chips.avr import run_avr, simavr_runner
from treegen.chips.building import Source, compile_model, firmware, host_program
from treegen.chips.facts import HOST, Target, as_target
from treegen.chips.failures import CannotRun, ProgramError, TooLarge
from treegen.chips.feeding import pack_samples
from treegen.chips.installing import install_command
from treegen.chips.packing import pack_rows
from treegen.chips.programs import excerpt, invoke, scratch_folder
from treegen.chips.protocol import Adapter, Answers, Call, adapter, hand_written_adapter
from treegen.emit import Code

Result = TypeVar("Result")

HOST_PATIENCE = 60.0
"""Seconds that a host program gets, and a hundredth more for each row."""


def run(model: Code | Source, rows: NDArray[Any], target: Target | str = HOST, call: Call = "all") -> Answers:
    """Compile a model and return its answer to each row.

    A Code takes encoded rows, or records from `pack_rows`. A Source gets each row's bytes.
    A stream takes what `Call` says.
    """
    target = as_target(target)
    spec, packed = prepare(model, rows, call)

    def attempt(target: Target, folder: Path) -> bytes:
        if target.chip == HOST:
            return _run_host(host_program(model, spec, target, call, folder), spec, packed)
        require_simulator(target)
        image = firmware(compile_model(model, target, call, folder), spec, target, folder)
        if target.chip == "avr":
            return run_avr(image, spec, packed, target, folder).answers
        from treegen.chips.emulator import run_emulated  # Unicorn is optional

        return run_emulated(image, spec, packed, target.chip)

    return spec.read(with_room(target, attempt))


def compile_only(code: Code, target: Target | str, call: Call = "all") -> None:
    """Raise unless the code compiles for the target without a warning."""
    with_room(as_target(target), lambda target, folder: compile_model(code, target, call, folder))


def require_simulator(target: Target) -> None:
    match target.facts.simulator:
        case "simavr":
            simavr_runner()
        case "unicorn" if not (find_spec("unicorn") and find_spec("capstone")):
            raise CannotRun("Found no Unicorn emulator.", install_command("unicorn"))
        case None:
            raise CannotRun(f"treegen has no simulator for {target.facts.title}.")


def prepare(model: Code | Source, rows: NDArray[Any], call: Call) -> tuple[Adapter, bytes]:
    if isinstance(model, Source):
        row_bytes = rows.itemsize * int(np.prod(rows.shape[1:]))
        return hand_written_adapter(row_bytes, model.outputs), rows.tobytes()
    spec, stream = adapter(model, call), model.plan.model.stream
    if stream and spec.has_state and call != "all":
        return spec, pack_samples(stream, rows).tobytes()
    return spec, pack_rows(model, rows).tobytes()


def with_room(target: Target, attempt: Callable[[Target, Path], Result]) -> Result:
    """Try each of the target's parts in turn, in a folder of its own, until one has room."""
    *smaller, largest = target.choices()
    for choice in smaller:
        with suppress(TooLarge), scratch_folder() as folder:
            return attempt(choice, folder)
    with scratch_folder() as folder:
        return attempt(largest, folder)


def _run_host(program: Path, spec: Adapter, rows: bytes) -> bytes:
    count = len(rows) // spec.row_bytes
    program.with_name("rows.in").write_bytes(rows)
    try:
        # Nothing is allocated, and the leak check fails under a debugger and in some containers.
        done = invoke([program], program.parent, HOST_PATIENCE + count / 100, ASAN_OPTIONS="detect_leaks=0")
    except subprocess.TimeoutExpired:
        raise ProgramError("The code hung.") from None
    if done.returncode:
        raise ProgramError(f"The code stopped with status {done.returncode}.\n{excerpt(done.stdout)}".strip())
    answers = program.with_name("rows.out").read_bytes()
    if len(answers) != count * spec.answer_bytes:
        raise ProgramError("The code stopped early.", len(answers) // spec.answer_bytes)
    return answers
