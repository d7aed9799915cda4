"""Spelling a plan in C, C++ or Rust."""

from treegen.emit.backends import BACKENDS, Backend, backend
from treegen.emit.code import Code, generate, generate_all
from treegen.emit.names import Names, require_name
from treegen.emit.rendering import environment

__all__ = [
    "BACKENDS",
    "Backend",
    "Code",
    "Names",
    "backend",
    "environment",
    "generate",
    "generate_all",
    "require_name",
]
