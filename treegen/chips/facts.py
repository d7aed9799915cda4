"""What treegen knows of each chip, and what a caller may choose about a build."""

from dataclasses import dataclass, replace
from typing import Literal

from treegen.targets import CHIPS, require_choice

HOST = "host"


@dataclass(frozen=True)
class Chip:
    title: str
    simulator: Literal["simavr", "unicorn"] | None
    unit: Literal["cycles", "instructions"] | None
    """What its simulator counts."""
    package: str
    """The entry of PACKAGES that holds its compiler."""
    gcc_names: tuple[str, ...]
    gcc_flags: tuple[str, ...] = ()
    clang_flags: tuple[str, ...] = ()
    """What Clang needs beside `gcc_flags`. Empty if it has no back end for the chip."""
    zig_flags: tuple[str, ...] = ()
    rust_triple: str | None = None


@dataclass(frozen=True)
class Part:
    name: str
    flash: int
    ram: int


def _cortex(title: str, cpu: str, architecture: str, has_fpu: bool = False) -> Chip:
    abi = "eabihf" if has_fpu else "eabi"
    floats = ("-mfloat-abi=hard", "-mfpu=fpv4-sp-d16") if has_fpu else ("-mfloat-abi=soft",)
    zig_cpu = cpu.replace("-", "_") + ("+vfp4d16sp" if has_fpu else "")
    return Chip(
        title,
        "unicorn",
        "cycles" if architecture == "thumbv6m" else "instructions",
        package="arm",
        gcc_names=("arm-none-eabi-gcc",),
        gcc_flags=("-mthumb", f"-mcpu={cpu}", *floats),
        clang_flags=(f"--target={architecture}-none-{abi}", "-fshort-enums", "-fomit-frame-pointer"),
        zig_flags=("-target", f"thumb-freestanding-{abi}", f"-mcpu={zig_cpu}", "-fomit-frame-pointer"),
        rust_triple=f"{architecture}-none-{abi}",
    )


CHIP_FACTS = {
    HOST: Chip("host", None, None, package="host", gcc_names=("gcc", "clang", "cc")),
    "avr": Chip(
        "AVR",
        "simavr",
        "cycles",
        package="avr",
        gcc_names=("avr-gcc",),
        clang_flags=("--target=avr", "-Wno-avr-rtlib-linking-quirks"),
        rust_triple="avr-none",
    ),
    "cortex-m0plus": _cortex("Cortex-M0+", "cortex-m0plus", "thumbv6m"),
    "cortex-m3": _cortex("Cortex-M3", "cortex-m3", "thumbv7m"),
    "cortex-m4f": _cortex("Cortex-M4F", "cortex-m4", "thumbv7em", has_fpu=True),
    "rv32imac": Chip(
        "RV32IMAC",
        "unicorn",
        "instructions",
        package="riscv",
        gcc_names=(
            "riscv64-unknown-elf-gcc",
            "riscv32-unknown-elf-gcc",
            "riscv-none-elf-gcc",
            "riscv32-esp-elf-gcc",
        ),
        gcc_flags=("-march=rv32imac", "-mabi=ilp32"),
        clang_flags=("--target=riscv32-unknown-elf", "-fomit-frame-pointer"),
        zig_flags=(
            "-target",
            "riscv32-freestanding-none",
            "-mcpu=generic_rv32+m+a+c",
            "-fomit-frame-pointer",
        ),
        rust_triple="riscv32imac-unknown-none-elf",
    ),
    "xtensa": Chip(
        "Xtensa",
        None,
        None,
        package="xtensa",
        gcc_names=("xtensa-esp32-elf-gcc", "xtensa-esp32s3-elf-gcc", "xtensa-lx106-elf-gcc"),
        gcc_flags=("-mlongcalls", "-ffreestanding"),
    ),
}

SIMULATED = tuple(name for name in CHIPS if name != "generic" and CHIP_FACTS[name].simulator)

AVR_PARTS = {
    part.name: part
    for part in (
        Part("atmega328p", 32 * 1024, 2 * 1024),
        Part("atmega644p", 64 * 1024, 4 * 1024),
        Part("atmega1284p", 128 * 1024, 16 * 1024),
        Part("atmega2560", 256 * 1024, 8 * 1024),
    )
}
# The first has the Uno's very instruction set, and so builds the code that an Uno does.
_PARTS_IN_TURN = ("atmega644p", "atmega2560")


@dataclass(frozen=True)
class Target:
    """Where code runs, and how it is built for there."""

    chip: str = HOST
    compiler: str | None = None
    """"gcc", "clang", "zig", or the path of a C compiler or a rustc. By default, the first that works."""
    level: str | None = None
    """Such as "-O2". By default -O1 on the host, and -Os, as Arduino has it, on chips."""
    flags: tuple[str, ...] = ()
    sanitize: bool = False
    """On the host, stop at a bad address or undefined behaviour, and in Rust at an overflow."""
    part: str | None = None
    """Which AVR. By default, one with room."""

    def __post_init__(self) -> None:
        require_choice("chip", self.chip, (HOST, *CHIPS))
        if self.part:
            require_choice("AVR part", self.part, tuple(AVR_PARTS))
        if self.chip == "generic":
            object.__setattr__(self, "chip", HOST)
        object.__setattr__(self, "flags", tuple(self.flags))

    @property
    def facts(self) -> Chip:
        return CHIP_FACTS[self.chip]

    @property
    def optimization(self) -> str:
        return self.level or ("-O1" if self.chip == HOST else "-Os")

    def choices(self) -> list["Target"]:
        """List the targets to try in turn, until one has room."""
        if self.chip == "avr" and not self.part:
            return [replace(self, part=part) for part in _PARTS_IN_TURN]
        return [self]


def as_target(target: Target | str) -> Target:
    return target if isinstance(target, Target) else Target(target)
