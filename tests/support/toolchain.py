"""Building hand-written programs around generated code, as firmware authors do."""

import subprocess
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from treegen import chips
from treegen.chips.compilers import DIALECTS, find_compiler


def succeed(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[:3000]
    return done.stdout


def write(folder, *codes):
    for code in codes:
        (folder / code.filename).write_text(code.text, encoding="utf-8", newline="")


def includes(codes):
    return "".join(f'#include "{code.filename}"\n' for code in codes)


def compiled(folder, source, language="c", target=chips.HOST, name="unit"):
    """Compile with every warning an error, and return the object file."""
    target = chips.as_target(target)
    (folder / f"{name}.source").write_text(source, encoding="utf-8")
    flags = [*DIALECTS[language], *chips.WARNINGS, target.optimization, *target.flags]
    flags += [f"-mmcu={target.part or 'atmega328p'}"] * (target.chip == "avr")
    command = [*find_compiler(target, language).compile, *flags, f"-I{chips.HARNESS}"]
    succeed([*command, "-c", f"{name}.source", "-o", f"{name}.o"], folder)
    return folder / f"{name}.o"


def output_of(*objects):
    """Link for the host and run."""
    folder = objects[0].parent
    succeed([*find_compiler(chips.Target()).link, *objects, "-o", "program"], folder)
    return succeed([folder / "program"], folder)


def section_sizes(path: Path):
    """Return the bytes in each section that is loaded and not empty."""
    with path.open("rb") as file:
        sections = ELFFile(file).iter_sections()
        return {s.name: s["sh_size"] for s in sections if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s["sh_size"]}
