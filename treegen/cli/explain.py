"""`treegen explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from treegen.cli.console import note, show, show_json
from treegen.cli.opening import Opened, open_model
from treegen.cli.options import (
    AllowPickleOption,
    DataOption,
    FileOptions,
    JsonOption,
    LabelOption,
    ModelArgument,
    option,
    spelled,
)
from treegen.errors import InputError

if TYPE_CHECKING:
    from treegen.model import Model


def explain(
    model: ModelArgument,
    files: FileOptions,
    tables: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DATA", help="Rows, for --gains and --why.", show_default=False),
    ] = None,
    form: Annotated[
        Literal["text", "rules", "graphviz", "mermaid"] | None,
        option("--format --as", None, "How to show the tree. Default: text."),
    ] = None,
    gains: Annotated[
        int | None,
        option("--gains", "NODE", "Each column's gain at a node. The root is 0; text shows the others."),
    ] = None,
    why: Annotated[
        int | None, option("--why --row", "ROW", "Why a row, counted from 1, got its answer.")
    ] = None,
    tree: Annotated[int | None, option("--tree", "N", "Which of several trees, counted from 0.")] = None,
    max_depth: Annotated[int | None, option("--max-depth", "N", "Sum up whatever lies deeper.")] = None,
    data: DataOption = None,
    label: LabelOption = None,
    allow_pickle: AllowPickleOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show a model's tree or rules, or why a row got its answer."""
    views = {
        name: value for name, value in (("format", form), ("gains", gains), ("why", why)) if value is not None
    }
    if len(views) > 1:
        raise InputError(f"{spelled(views)} show different things. Ask for one at a time.")
    if max_depth is not None and (max_depth < 1 or form == "rules" or (views and not form)):
        raise InputError("--max-depth takes 1 or more, and applies to text, graphviz and mermaid.")
    paths = [*(tables or ()), *(data or ())]
    if views and not form and not paths:
        raise InputError(f"{spelled(views)} needs rows. Name a table after the model.")

    opened = open_model(model, paths, files, label=label, allow_pickle=allow_pickle)
    if why is not None:
        facts, words = _why(opened, why, tree)
    elif gains is not None:
        facts, words = _gains(opened, gains, tree or 0)
    else:
        facts, words = _tree(opened.model, form or "text", tree or 0, max_depth, as_json)
    if tree is None and why is None and (count := len(opened.model.trees)) > 1:
        note(f"This is tree 0 of {count:,}. --tree chooses another.")
    if as_json:
        show_json(facts)
    else:
        show(words.rstrip("\n"))


def _tree(model: "Model", form: str, tree: int, max_depth: int | None, as_json: bool) -> tuple[Any, str]:
    from treegen.explain import graphviz, mermaid, outline, rules, tree_text

    if form == "rules":
        found = rules(model, tree)
        return {"rules": found}, "\n".join(map(str, found))
    if form != "text":
        source = (graphviz if form == "graphviz" else mermaid)(model, tree, max_depth=max_depth)
        return {form: source}, source
    if as_json:
        return {"nodes": outline(model, tree, max_depth=max_depth)}, ""
    return None, tree_text(model, tree, max_depth=max_depth, numbered=True)


def _gains(opened: Opened, node: int, tree: int) -> tuple[Any, str]:
    from treegen.explain import gains

    labels = opened.table.label if opened.table else None
    if labels is None:
        raise InputError("Gains need the rows' labels, and none were found. Name their column with --label.")
    found = gains(opened.model, opened.data[labels.notna()], labels.dropna(), node, tree)
    return found, str(found)


def _why(opened: Opened, row: int, tree: int | None) -> tuple[Any, str]:
    from treegen.explain import why

    if not 1 <= row <= len(opened.data):
        raise InputError(f"There is no row {row}. Choose one from 1 to {len(opened.data):,}.")
    found = why(opened.model, opened.data, row - 1, tree)
    return found, str(found)
