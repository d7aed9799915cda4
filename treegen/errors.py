"""The two ways in which treegen stops. Each message names the cause and what to do."""


class TreegenError(Exception):
    """Anything that treegen reports on purpose."""


class InputError(TreegenError, ValueError):
    """A file, table, model or option cannot be used as given. The command exits with 2."""


class CheckError(TreegenError):
    """A check failed, or could not run. The command exits with 1."""
