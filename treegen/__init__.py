"""Compile decision trees to firmware that answers as Python does."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from treegen import notebook
from treegen.errors import CheckError, InputError, TreegenError
from treegen.version import VERSION as __version__

if TYPE_CHECKING:
    from treegen.api import bench, build, export, flash, verify
    from treegen.budget import fit_budget
    from treegen.importers import convert
    from treegen.model import Model, load
    from treegen.streams import WindowFeatures, fit_stream
    from treegen.train import ID3Classifier

# Loaded on first use, since scikit-learn alone takes a second to import.
_STAGES = {
    "ID3Classifier": "train",
    "Model": "model",
    "WindowFeatures": "streams",
    "convert": "importers",
    "fit_budget": "budget",
    "fit_stream": "streams",
    "load": "model",
    **dict.fromkeys(("bench", "build", "export", "flash", "verify"), "api"),
}

__all__ = [
    "CheckError",
    "ID3Classifier",
    "InputError",
    "Model",
    "TreegenError",
    "WindowFeatures",
    "__version__",
    "bench",
    "build",
    "convert",
    "export",
    "fit_budget",
    "fit_stream",
    "flash",
    "load",
    "verify",
]


notebook.draw = lambda model: import_module("treegen.report").notebook_view(model)


def __getattr__(name: str) -> Any:
    if name in _STAGES:
        return getattr(import_module(f"treegen.{_STAGES[name]}"), name)
    if name.isidentifier() and not name.startswith("_") and find_spec(f"treegen.{name}"):
        return import_module(f"treegen.{name}")
    raise AttributeError(f"module 'treegen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
