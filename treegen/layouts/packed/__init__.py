"""The packed layout: trees as a stream of bits, and one small loop that walks it.

It is the smallest layout and the slowest. docs/layouts.md gives the format.
"""

from treegen.layouts.packed.walker import packed_ensemble, packed_tree

__all__ = ["packed_ensemble", "packed_tree"]
