"""Flash, RAM and time of one call, on a simulated chip. docs/verifying.md says what is counted."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.chips.avr import run_avr
from treegen.chips.bound import NoBoundError, stream_bounds, upper_bound
from treegen.chips.building import Source, compile_model, firmware, size_probe
from treegen.chips.facts import HOST, Target, as_target
from treegen.chips.failures import CannotRun
from treegen.chips.image import Image
from treegen.chips.programs import EMPTY_MODEL, scratch_folder
from treegen.chips.protocol import Answers, Call
from treegen.chips.running import prepare, require_simulator, with_room
from treegen.emit import BACKENDS, Code
from treegen.errors import InputError

# Arm's run-time ABI has names of its own. In libgcc's, `sf` and `df` stand for float and double.
_SOFT_FLOAT = re.compile(r"__aeabi_(c?[fd]\w+|u?[il]2[fd])|__[a-z]+[sd]f(\d|[sd]i|[sd]f\d)?")


@dataclass(frozen=True)
class Measurement:
    flash: int
    """Bytes that the call adds to a program."""
    ram: int
    """Bytes of static data that it adds, and `stack`."""
    stack: int
    """The deepest stack seen, in bytes."""
    costs: NDArray[np.uint32]
    """One a row."""
    unit: str
    """What `costs` count: "cycles" or "instructions"."""
    soft_float: tuple[str, ...]
    """The software floating-point routines that the call needs."""
    answers: Answers
    bound: int | None = None
    """What no row can cost more than, by an analysis of the machine code."""
    hop_bound: int | None = None
    """For a stream, whose rows are samples, the same for all the work between two answers."""
    why_no_bound: str = ""

    @property
    def mean(self) -> float:
        return float(self.costs.mean())

    @property
    def worst(self) -> int:
        """The cost of the slowest row seen, which need not be the slowest possible."""
        return int(self.costs.max())


def measure(
    model: Code | Source,
    rows: NDArray[Any],
    target: Target | str,
    call: Call = "predict",
    needs_bound: bool = True,
) -> Measurement:
    """Time one call on each row. A few hundred rows are enough, and thousands are slow."""
    if not len(rows):
        raise InputError("There are no rows to measure with. Pass at least one.")
    spec, packed = prepare(model, rows, call)

    def attempt(target: Target, folder: Path) -> Measurement:
        require_simulator(target)
        compiled = compile_model(model, target, call, folder)
        image = firmware(compiled, spec, target, folder)
        if target.chip == "avr":
            outcome = run_avr(image, spec, packed, target, folder)
        else:
            from treegen.chips.emulator import time_emulated  # Unicorn is optional

            outcome = time_emulated(image, spec, packed, target.chip)
        flash, static_ram = _growth(model, compiled, target, folder)
        stack = int(outcome.stacks.max())
        found = Measurement(
            flash=flash,
            ram=static_ram + stack,
            stack=stack,
            costs=outcome.costs,
            unit=str(target.facts.unit),
            soft_float=_soft_float(image),
            answers=spec.read(outcome.answers),
        )
        if not needs_bound:  # it can take seconds
            return found
        try:
            if spec.has_state and isinstance(model, Code) and (stream := model.plan.model.stream):
                bound, hop_bound = stream_bounds(image, target, stream.window, stream.hop)
                return replace(found, bound=bound, hop_bound=hop_bound)
            return replace(found, bound=upper_bound(image, target, _highest_codes(model)))
        except NoBoundError as error:
            return replace(found, why_no_bound=f"There is no bound, since {error}.")

    return with_room(_chip(target), attempt)


def flash_size(model: Code | Source, target: Target | str, call: Call = "predict") -> int:
    """Return `measure`'s flash alone. This needs no simulator, and so it works for Xtensa too."""

    def attempt(target: Target, folder: Path) -> int:
        return _growth(model, compile_model(model, target, call, folder), target, folder)[0]

    return with_room(_chip(target), attempt)


def soft_float_calls(code: Code, target: Target | str, call: Call = "predict") -> tuple[str, ...]:
    """Name the software floating-point routines that the linker brings in for the code."""
    spec, _ = prepare(code, np.empty((0, len(code.plan.model.features))), call)

    def attempt(target: Target, folder: Path) -> tuple[str, ...]:
        return _soft_float(firmware(compile_model(code, target, call, folder), spec, target, folder))

    return with_room(_chip(target), attempt)


def _highest_codes(model: Code | Source) -> list[int | None]:
    """An enum of C can hold any number, but one of Rust cannot, and its compiler counts on that."""
    if isinstance(model, Source) or model.backend.is_header or model.plan.inputs.is_array:
        return []
    return [own.code_count - 1 if own.is_category else None for own in model.plan.model.features]


def _chip(target: Target | str) -> Target:
    target = as_target(target)
    if target.chip == HOST:
        raise CannotRun("Flash and cycles are measured on a chip, not on the host. Name one.")
    return target


def _soft_float(image: Image) -> tuple[str, ...]:
    return tuple(sorted(filter(_SOFT_FLOAT.fullmatch, image.symbols)))


def _growth(model: Code | Source, compiled: str, target: Target, folder: Path) -> tuple[int, int]:
    image = size_probe(compiled, target, folder)
    has_c_compiler = BACKENDS[model.language].is_header
    empty = _without_model(replace(target, flags=(), compiler=target.compiler if has_c_compiler else None))
    return max(0, image.flash - empty.flash), image.static_ram - empty.static_ram


@cache
def _without_model(target: Target) -> Image:
    nothing = Source(EMPTY_MODEL.read_text(encoding="utf-8"))
    with scratch_folder() as folder:
        return size_probe(compile_model(nothing, target, "predict", folder), target, folder)
