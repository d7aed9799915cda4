"""How an option is declared once, for Python and the command line alike. Importing this is instant."""

from typing import NamedTuple


class Help(NamedTuple):
    """Annotates a dataclass field. The field's name is Python's argument and, with dashes, the flag."""

    metavar: str | None
    """None for a switch, or to list the choices."""
    words: str
    flags: str = ""
    """The flag's spellings, where they are not just the name."""
