"""Spelling a plan in C, C++ or Rust."""

from treegen.emit.code import Code, export, generate, generate_all
from treegen.emit.names import Names, require_name
from treegen.emit.rendering import environment

__all__ = ["Code", "Names", "environment", "export", "generate", "generate_all", "require_name"]
