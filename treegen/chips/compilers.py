"""Finding a C and C++ compiler for a target: on PATH, then in PlatformIO's packages, then pip's zig."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from treegen.chips.facts import CHIP_FACTS, HOST, Target
from treegen.chips.failures import CannotRun
from treegen.chips.installing import install_command
from treegen.chips.programs import EMPTY_MODEL, find_all, invoke, scratch_folder

DIALECTS = {
    "c": ("-x", "c", "-std=c99"),
    "cpp": ("-x", "c++", "-std=c++11", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"),
}
_OVERRUN = "int main(void) { char two[2] = {0}, *volatile past = two + 2; return *past; }\n"


@dataclass(frozen=True)
class Compiler:
    compile: tuple[str, ...]
    link: tuple[str, ...]
    """How each command starts. The two differ where Clang borrows a cross GCC's linker and libraries."""
    libraries: tuple[str, ...] = ("-lm",)
    """For hand-written sources. Generated code needs none."""

    @property
    def version(self) -> str:
        program = self.compile[:2] if self.compile[1:2] == ("cc",) else self.compile[:1]
        return invoke([*program, "--version"]).stdout.partition("\n")[0]


def find_compiler(target: Target, language: str = "c") -> Compiler:
    """Return the first compiler that works for this target, or raise CannotRun."""
    search = tuple(os.get_exec_path()), _platformio_packages()
    sanitize = target.sanitize and target.chip == HOST
    if compiler := _first_working(target.chip, target.compiler, language, sanitize, search):
        return compiler
    what = target.compiler or {"c": "C compiler", "cpp": "C++ compiler"}[language]
    if sanitize:
        raise CannotRun(f"Found no {what} whose sanitizers work here.", install_command(target.facts.package))
    package = target.compiler if target.compiler in ("clang", "zig") else target.facts.package
    raise CannotRun(f"Found no {what} for {target.facts.title}.", install_command(package))


@cache
def _first_working(
    chip: str, wanted: str | None, language: str, sanitize: bool, _search: object
) -> Compiler | None:
    # Being there is not enough: Debian packages a compiler apart from its C++ half and its C library.
    with scratch_folder() as folder:
        shutil.copyfile(EMPTY_MODEL, folder / "probe.c")
        for compiler in _candidates(chip, wanted):
            probe = [*compiler.compile, *DIALECTS[language], "-c", "probe.c", "-o", "probe.o"]
            if not invoke(probe, folder).returncode and (not sanitize or _catches_overrun(compiler, folder)):
                return compiler
    return None


def _catches_overrun(compiler: Compiler, folder: Path) -> bool:
    """zig takes the sanitizers' flags, and has no AddressSanitizer. Others lack its run-time library."""
    (folder / "overrun.c").write_text(_OVERRUN, encoding="ascii")
    for sanitizers in ("address", "address,undefined"):  # zig takes long to build UBSan, so that comes last
        build = invoke(
            [*compiler.link, "-O0", f"-fsanitize={sanitizers}", "overrun.c", "-o", "a.exe"], folder
        )
        if build.returncode or "stack-buffer-overflow" not in invoke([folder / "a.exe"], folder).stdout:
            return False
    return True


def _candidates(chip: str, wanted: str | None) -> Iterator[Compiler]:
    facts = CHIP_FACTS[chip]
    if wanted == "clang" and chip != HOST:
        yield from _cross_clangs(chip)
    elif wanted != "zig":
        is_default = wanted is None or (wanted == "gcc" and chip != HOST)
        names = facts.gcc_names if is_default else [str(wanted)]
        for program in find_all(names, _platformio_packages()):
            libc = () if chip in (HOST, "avr", "xtensa") else _c_library(program)
            command = (program, *facts.gcc_flags, *libc)
            yield Compiler(command, command)
    if wanted in (None, "zig") and (chip == HOST or facts.zig_flags):
        package = find_spec("ziglang")
        folders = map(Path, package.submodule_search_locations or ()) if package else ()
        for zig in find_all(["zig"], folders):
            # Unless told otherwise, zig adds UBSan's run-time library and strips the symbols.
            command = (zig, "cc", *facts.zig_flags, "-fno-sanitize=undefined", "-g")
            yield Compiler(command, command, libraries=())


def _cross_clangs(chip: str) -> Iterator[Compiler]:
    facts = CHIP_FACTS[chip]
    for clang in find_all(["clang"]) if facts.clang_flags else ():
        for gcc in _candidates(chip, "gcc"):
            listing = invoke([*gcc.compile, "-v", "-E", "-x", "c", "-"]).stdout
            folders = listing.partition("<...>")[2].partition("End of")[0].splitlines()[1:]
            headers = [word for folder in folders for word in ("-idirafter", folder.strip())]
            yield Compiler((clang, *facts.clang_flags, *facts.gcc_flags, "-nostdlibinc", *headers), gcc.link)


def _c_library(gcc: str) -> tuple[str, ...]:
    """Choose the small C library that came with a cross GCC. It prints a full path for a file that it has."""
    for specs in (("nano.specs", "nosys.specs"), ("picolibc.specs",)):
        if Path(invoke([gcc, f"-print-file-name={specs[0]}"]).stdout.strip()).is_absolute():
            return tuple(f"--specs={name}" for name in specs)
    return ()


def _platformio_packages() -> tuple[Path, ...]:
    core = Path(os.environ.get("PLATFORMIO_CORE_DIR") or "~/.platformio").expanduser()
    packages = Path(os.environ.get("PLATFORMIO_PACKAGES_DIR") or core / "packages")
    return tuple(sorted(packages.glob("toolchain-*/bin")))
