"""Finding a rustc for a target. Where none has the target installed, `core` is built from its source."""

import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from treegen.chips.failures import CannotRun
from treegen.chips.installing import install_command
from treegen.chips.programs import HARNESS, cached, excerpt, find_all, invoke


@dataclass(frozen=True)
class Rustc:
    program: str
    version: str
    sysroot: Path

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split()[1].split(".")[:2]))

    @property
    def core_source(self) -> Path:
        return self.sysroot / "lib/rustlib/src/rust/library/core"

    def has_target(self, triple: str) -> bool:
        return any(_libraries(self.sysroot, triple).glob("libcore-*.rlib"))


OLDEST_RUST = (1, 63)
_AVR = "avr-none"  # rustup has no ready-built `core` for it


def rust_compilers(wanted: str | None = None) -> list[Rustc]:
    """List each rustc that is new enough for generated code."""
    cargo = Path(os.environ.get("CARGO_HOME") or "~/.cargo").expanduser()
    found = map(_describe, find_all([wanted or "rustc"], [cargo / "bin"]))
    return [rustc for rustc in found if rustc and rustc.release >= OLDEST_RUST]


def find_rustc(triple: str | None, wanted: str | None = None) -> Rustc:
    """Return the best rustc for a bare-metal triple, or with None for the host, or raise CannotRun."""
    compilers = rust_compilers(wanted)
    if not compilers:
        oldest = ".".join(map(str, OLDEST_RUST))
        raise CannotRun(
            f"Found no {wanted or 'rustc'} of version {oldest} or later.", install_command("rust")
        )
    ready = [rustc for rustc in compilers if not triple or rustc.has_target(triple)]
    if usable := ready or [rustc for rustc in compilers if rustc.core_source.is_dir()]:
        return usable[0]
    rustup = "rustup component add rust-src" if triple == _AVR else f"rustup target add {triple}"
    install = rustup if find_all(["rustup"]) else install_command("rust")
    raise CannotRun(f"Rust's core library for {triple} is missing.", install)


def rust_command(triple: str | None, wanted: str | None = None) -> list[str]:
    """Return how a call of rustc starts. The first for a triple may take 20 seconds to build `core`."""
    rustc = find_rustc(triple, wanted)
    if not triple:
        return [rustc.program]
    if triple == _AVR and rustc.release < (1, 87):
        triple = "avr-unknown-gnu-atmega328"
    command = [rustc.program, f"--target={triple}", "-Cpanic=abort"]
    if triple == _AVR:
        command.append("-Ctarget-cpu=atmega328p")
    if rustc.has_target(triple):
        return command
    sysroot = cached(
        f"rust-{triple}", (rustc, command), lambda folder: _build_core(rustc, command, triple, folder)
    )
    return [*command, f"--sysroot={sysroot}"]


@cache
def _describe(program: str) -> Rustc | None:
    version, sysroot = invoke([program, "--version"]), invoke([program, "--print", "sysroot"])
    if version.returncode or sysroot.returncode or "rustc " not in version.stdout:
        return None  # rustup's stand-in, with no toolchain behind it
    folder = Path(sysroot.stdout.splitlines()[-1])
    # rustup picks a toolchain by the working folder, so call the one that it picked here directly.
    direct = find_all([str(folder / "bin" / "rustc")])
    return Rustc(direct[0] if direct else program, version.stdout.splitlines()[-1], folder)


def _libraries(sysroot: Path, triple: str) -> Path:
    return sysroot / "lib" / "rustlib" / triple / "lib"


def _build_core(rustc: Rustc, command: list[str], triple: str, sysroot: Path) -> None:
    manifest = tomllib.loads((rustc.core_source / "Cargo.toml").read_text(encoding="utf-8"))
    shared = [
        *command,
        f"--edition={manifest['package']['edition']}",
        f"--sysroot={sysroot}",
        f"--out-dir={_libraries(sysroot, triple)}",
        "--crate-type=rlib",
        "--cap-lints=allow",
        "-Copt-level=s",
    ]
    crates = {"core": rustc.core_source / "src/lib.rs", "compiler_builtins": HARNESS / "compiler-builtins.rs"}
    for name, source in crates.items():
        # The variable lets a stable rustc build its own library, which uses unstable features.
        done = invoke([*shared, f"--crate-name={name}", source], RUSTC_BOOTSTRAP="1")
        if done.returncode:
            raise CannotRun(f"{rustc.version} cannot build `{name}` for {triple}:\n{excerpt(done.stdout)}")
