"""A tree as Graphviz or Mermaid source."""

import re
import textwrap

from treegen.explain.outline import outline
from treegen.model import Model

# Mermaid reads labels as Markdown and HTML. Only marks that mean nothing where they stand are left alone.
_MERMAID_MARK = re.compile(
    r"(?![.-]\d|\(|(?<=[^\d ])\)|(?<=[^\W_])_[^\W_]|(?<=\S) |[,=])[\x20-\x2f:-@\[-`{-~]"
)


def graphviz(model: Model, tree: int = 0, *, max_depth: int | None = None) -> str:
    lines = [
        "digraph tree {",
        '    node [shape=box, fontname="sans-serif"];',
        '    edge [fontname="sans-serif", fontsize=11];',
    ]
    for branch in outline(model, tree, max_depth=max_depth):
        style = ', style="rounded,filled", fillcolor="#e8f0fe"' if branch.is_end else ""
        lines.append(f"    n{branch.node} [label={_dot_string(branch.text)}{style}];")
        if branch.parent is not None:
            lines.append(f"    n{branch.parent} -> n{branch.node} [label={_dot_string(branch.condition)}];")
    return "\n".join([*lines, "}", ""])


def mermaid(model: Model, tree: int = 0, *, max_depth: int | None = None) -> str:
    lines = ["flowchart TD"]
    for branch in outline(model, tree, max_depth=max_depth):
        text = _mermaid_string(branch.text)
        way_in = (
            "" if branch.parent is None else f"n{branch.parent} -->|{_mermaid_string(branch.condition)}| "
        )
        lines.append(f"    {way_in}n{branch.node}{f'([{text}])' if branch.is_end else f'[{text}]'}")
    return "\n".join([*lines, ""])


def _wrapped(text: str) -> list[str]:
    """Keep a label to a size that can be drawn: a branch may list thousands of categories."""
    return textwrap.wrap(text, 40, max_lines=6, placeholder=" ...", break_on_hyphens=False) or [" "]


def _dot_string(text: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in _wrapped(text)) + '"'


def _mermaid_string(text: str) -> str:
    lines = (_MERMAID_MARK.sub(lambda mark: f"#{ord(mark[0])};", line) for line in _wrapped(text))
    return '"' + "<br>".join(lines) + '"'
