"""Class labels as C stores them: in rows of one width, so that finding one reads nothing from flash."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from treegen.emit.literals import c_bytes, utf8

_FREE_PADDING = 256  # bytes; a second block would cost about as much in code
_MOST_BYTES_ON_AVR = 32_767  # its largest object, and half of what its pointers reach
_LONGEST_STRING = 4095  # C99 promises no more
_LONGEST_LINE = 100
_PIECE = 14  # bytes, which fill a line if each is a character constant


@dataclass(frozen=True)
class LabelBlock:
    first: int
    texts: list[bytes]
    width: int

    @property
    def end(self) -> int:
        return self.first + len(self.texts)

    @property
    def name(self) -> str:
        return f"labels_from_{self.first}" if self.first else "labels"

    @property
    def are_strings(self) -> bool:
        return self.width <= _LONGEST_STRING + 1

    @property
    def initializer(self) -> str:
        if len(line := ", ".join(map(c_bytes, self.texts))) <= _LONGEST_LINE // 2:
            return f"{{ {line} }}"
        return "".join(["{\n", *(f"    {line}\n" for line in self._lines()), "}"])

    def _lines(self) -> Iterator[str]:
        for text in self.texts:
            pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
            if len(text) > _LONGEST_STRING:
                yield from ("{", *map(_characters, pieces), "},")
            elif len(c_bytes(text)) <= _LONGEST_LINE:
                yield f"{c_bytes(text)},"
            else:
                yield from (*map(c_bytes, pieces[:-1]), f"{c_bytes(pieces[-1])},")


def label_blocks(labels: Iterable[object]) -> list[LabelBlock]:
    """Start a new block where one width would waste more than the text takes. An empty label comes last."""
    blocks: list[LabelBlock] = []
    first, texts, width, needed = 0, list[bytes](), 0, 0
    for text in (*map(utf8, labels), b""):
        size = len(text) + 1
        if max(width, size) * (len(texts) + 1) > 2 * (needed + size) + _FREE_PADDING:
            blocks.append(LabelBlock(first, texts, width))
            first, texts, width, needed = first + len(texts), [], 0, 0
        texts.append(text)
        width, needed = max(width, size), needed + size
    return [*blocks, LabelBlock(first, texts, width)]


def fit_avr(blocks: Iterable[LabelBlock]) -> bool:
    return sum(block.width * len(block.texts) for block in blocks) <= _MOST_BYTES_ON_AVR


def _characters(piece: bytes) -> str:
    return "    " + "".join(f"'\\{byte:o}'," for byte in piece)
