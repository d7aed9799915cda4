"""The programs that treegen can use, and how each is installed. `make setup` reads this too."""

import shutil
from dataclasses import dataclass


@dataclass(frozen=True)
class Package:
    debian: tuple[str, ...] = ()
    homebrew: str = ""
    anywhere: str = ""
    """A command that needs neither of those, nor root."""


_ZIG = "pip install ziglang"

PACKAGES = {
    "host": Package(("gcc", "g++", "libc6-dev"), anywhere=_ZIG),
    "clang": Package(("clang",), "llvm"),
    "zig": Package(anywhere=_ZIG),
    "avr": Package(
        ("gcc-avr", "avr-libc"), anywhere="pio pkg install --global --tool platformio/toolchain-atmelavr"
    ),
    "simavr": Package(("libsimavr-dev", "libelf-dev"), "osx-cross/avr/simavr"),
    "arm": Package(("gcc-arm-none-eabi", "libnewlib-arm-none-eabi"), anywhere=_ZIG),
    "riscv": Package(("gcc-riscv64-unknown-elf", "picolibc-riscv64-unknown-elf"), anywhere=_ZIG),
    "xtensa": Package(
        ("gcc-xtensa-lx106",), anywhere="pio pkg install --global --tool espressif/toolchain-xtensa-esp32"
    ),
    "unicorn": Package(anywhere="pip install unicorn capstone"),
    "rust": Package(("rustc", "rust-src"), anywhere="the installer at https://rustup.rs"),
}


def install_command(name: str) -> str:
    """Say how to install a package on this machine."""
    package = PACKAGES[name]
    if package.debian and shutil.which("apt-get"):
        return f"sudo apt-get install {' '.join(package.debian)}"
    if package.homebrew and shutil.which("brew"):
        return f"brew install {package.homebrew}"
    return package.anywhere or f"your system's package manager (Debian calls it {package.debian[0]})"
