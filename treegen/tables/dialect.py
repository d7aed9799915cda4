"""What a user or a model may say about a file that does not speak for itself."""

from dataclasses import dataclass

from treegen.errors import InputError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Dialect:
    """Each field is the command-line option of the same name. None leaves the matter to the file."""

    encoding: str | None = None
    separator: str | None = None
    """One character, or `tab`, `space`, `comma` or `semicolon`."""
    decimal: str | None = None
    """`.` or `,`. It settles numbers such as 1,234 that can be read both ways."""
    header: bool | None = None
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1."""
    missing: tuple[str, ...] = ()
    """Further spellings of a missing value, such as -999."""
    skip_bad_lines: bool = False
    """Leave out lines with too few or too many fields, rather than stop at them."""

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"`separator` takes one character, 'tab' or 'space', not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal` takes '.' or ',', not {self.decimal!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r}. Give `encoding` a name such as cp1252 or gbk."
            ) from None

    @property
    def delimiter(self) -> str | None:
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)


@dataclass(frozen=True)
class Expected:
    """What a model or an option says the file will hold. A file of one or two rows shows little itself."""

    names: frozenset[str] = frozenset()
    """As `loosely` gives them."""
    categories: frozenset[str] = frozenset()
    """As `gist` gives them."""
    width: int = 0
    """How many features the model has."""
