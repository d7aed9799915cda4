"""A linked program, as read from its ELF file."""

from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


@dataclass(frozen=True)
class Image:
    flash: int
    """Bytes of code, constants and initial values."""
    static_ram: int
    contents: tuple[tuple[int, bytes], ...]
    """What to load, and at which address."""
    symbols: dict[str, int]
    """The address of each name."""
    zeroed: tuple[range, ...] = ()
    """The static data that starts as zeros."""


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        sections = list(elf.iter_sections())
        loaded = [
            section for section in sections if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]
        ]
        stored = [section for section in loaded if section["sh_type"] != "SHT_NOBITS"]
        return Image(
            flash=sum(section["sh_size"] for section in stored),
            static_ram=sum(
                section["sh_size"] for section in loaded if section["sh_flags"] & SH_FLAGS.SHF_WRITE
            ),
            contents=tuple(
                (section["sh_addr"] - segment["p_vaddr"] + segment["p_paddr"], section.data())
                for segment in elf.iter_segments("PT_LOAD")
                for section in stored
                if segment.section_in_segment(section)
            ),
            symbols={
                symbol.name: symbol["st_value"]
                for table in sections
                if isinstance(table, SymbolTableSection)
                for symbol in table.iter_symbols()
                if symbol["st_shndx"] != "SHN_UNDEF"
            },
            zeroed=tuple(
                range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
                for section in loaded
                if section not in stored
            ),
        )
