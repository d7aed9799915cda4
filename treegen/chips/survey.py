"""Which compilers and simulators this machine has, for `treegen doctor`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata

from treegen.chips.compilers import find_compiler
from treegen.chips.facts import CHIP_FACTS, HOST, Target
from treegen.chips.failures import CannotRun
from treegen.chips.programs import in_parallel
from treegen.chips.running import require_simulator
from treegen.chips.rust import find_rustc
from treegen.emit import BACKENDS


@dataclass(frozen=True)
class Finding:
    target: str
    purpose: str
    found: str | None
    """What would be used, or None if it is missing."""
    install: str = ""


Search = tuple[str, str, Callable[[], str]]
"""A target, a purpose, and a function that names the tool for them or raises CannotRun."""


def survey(*further: Search) -> list[Finding]:
    """Look for each tool just as a check would."""
    searches: list[Search] = []
    for name, chip in CHIP_FACTS.items():
        target = Target(name)
        for backend in BACKENDS.values():
            if backend.is_header:
                searches.append((name, backend.title, partial(_compiler, target, backend.name)))
            elif chip.rust_triple or name == HOST:
                searches.append((name, backend.title, partial(_rustc, chip.rust_triple)))
        if chip.simulator:
            searches.append((name, "simulator", partial(_simulator, target)))
    return in_parallel(lambda search: _finding(*search), [*searches, *further])


def _finding(target: str, purpose: str, search: Callable[[], str]) -> Finding:
    try:
        return Finding(target, purpose, search())
    except CannotRun as error:
        return Finding(target, purpose, None, error.install or error.reason)


def _compiler(target: Target, language: str) -> str:
    return find_compiler(target, language).version


def _rustc(triple: str | None) -> str:
    rustc = find_rustc(triple)
    from_source = triple and not rustc.has_target(triple)
    return " ".join(rustc.version.split()[:2]) + (", with core built from source" if from_source else "")


def _simulator(target: Target) -> str:
    require_simulator(target)
    return "simavr" if target.facts.simulator == "simavr" else f"Unicorn {metadata.version('unicorn')}"
