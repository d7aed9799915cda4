"""Jupyter asks a Model itself for its picture, which a much later stage draws.

So that no stage imports a later one, the package's root puts the drawing function here.
"""

from collections.abc import Callable
from typing import Any

draw: Callable[[Any], str]
