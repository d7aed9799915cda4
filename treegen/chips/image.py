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
    segments: tuple[tuple[int, bytes], ...]
    """What to load, and at which address."""
    symbols: dict[str, int]
    """The address of each name."""


def read_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        sections = list(elf.iter_sections())
        loaded = [section for section in sections if section["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        return Image(
            flash=sum(section["sh_size"] for section in loaded if section["sh_type"] != "SHT_NOBITS"),
            static_ram=sum(
                section["sh_size"] for section in loaded if section["sh_flags"] & SH_FLAGS.SHF_WRITE
            ),
            segments=tuple(
                (segment["p_paddr"], segment.data())
                for segment in elf.iter_segments("PT_LOAD")
                if segment["p_filesz"]
            ),
            symbols={
                symbol.name: symbol["st_value"]
                for table in sections
                if isinstance(table, SymbolTableSection)
                for symbol in table.iter_symbols()
                if symbol["st_shndx"] != "SHN_UNDEF"
            },
        )
