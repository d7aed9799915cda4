"""Spelling a plan in C, C++ or Rust."""

from treegen.emit.code import Code, export, generate
from treegen.emit.names import Names, require_name
from treegen.emit.rendering import environment

__all__ = ["Code", "Names", "environment", "export", "generate", "require_name"]
