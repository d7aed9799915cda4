"""Compile decision trees to firmware that answers as Python does."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treegen import notebook
from treegen.errors import CheckError, InputError, TreegenError
from treegen.version import VERSION as __version__

if TYPE_CHECKING:
    from treegen.budget import fit_budget
    from treegen.emit import export
    from treegen.importers import convert
    from treegen.model import Model, load
    from treegen.train import ID3Classifier
    from treegen.verification import verify

# Loaded on first use, since scikit-learn alone takes a second to import.
_STAGES = {
    "ID3Classifier": "train",
    "Model": "model",
    "convert": "importers",
    "export": "emit",
    "fit_budget": "budget",
    "load": "model",
    "verify": "verification",
}

__all__ = [
    "CheckError",
    "ID3Classifier",
    "InputError",
    "Model",
    "TreegenError",
    "__version__",
    "convert",
    "export",
    "fit_budget",
    "load",
    "verify",
]


notebook.draw = lambda model: import_module("treegen.report").notebook_view(model)


def __getattr__(name: str) -> Any:
    if name not in _STAGES:
        raise AttributeError(f"module 'treegen' has no attribute {name!r}")
    return getattr(import_module(f"treegen.{_STAGES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
