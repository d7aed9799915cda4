"""The ways in which running code goes wrong. Only a ProgramError says anything against the code."""

from treegen.errors import CheckError


def with_install(reason: str, install: str) -> str:
    return f"{reason} Install it with: {install}" if install else reason


class CannotRun(CheckError):
    """The check is impossible on this machine. `install` is the command that mends that, if one does."""

    def __init__(self, reason: str, install: str = "") -> None:
        super().__init__(with_install(reason, install))
        self.reason = reason
        self.install = install


class TooLarge(CannotRun):
    """The program needs more flash or RAM than the chip has."""


class ProgramError(CheckError):
    """The code did not compile, or it faulted or hung, on row number `row` where that is known."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row
