"""The commands that ask a model something: `predict` and `explain`."""

import csv
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from treegen.cli.console import as_cell, note, show, show_json, working
from treegen.cli.parameters import DataArgument, JsonOption, ModelArgument
from treegen.driver.arguments import Data, SourceOptions
from treegen.errors import InputError
from treegen.options import Help

if TYPE_CHECKING:
    from treegen.driver.sources import Opened
    from treegen.model import Model


@dataclass(frozen=True)
class PredictOptions(SourceOptions):
    probabilities: Annotated[bool, Help(None, "Print CSV: the label, then each class's probability.")] = False


@dataclass(frozen=True)
class ExplainOptions(SourceOptions):
    format: Annotated[
        Literal["text", "rules", "graphviz", "mermaid"] | None,
        Help(None, "How to show the tree. Default: text.", "--format --as"),
    ] = None
    gains: Annotated[int | None, Help("NODE", "Each column's gain at a node. The root is 0.")] = None
    why: Annotated[int | None, Help("ROW", "Why a row, counted from 1, got its answer.", "--why --row")] = (
        None
    )
    tree: Annotated[int | None, Help("N", "Which of several trees, counted from 0.")] = None
    max_depth: Annotated[int | None, Help("N", "Sum up whatever lies deeper.")] = None
    data: Data = None


def predict(
    model: ModelArgument,
    tables: Annotated[list[Path], typer.Argument(metavar="DATA", help="The rows, with or without a label.")],
    options: PredictOptions,
) -> None:
    """Print one label or value for each row of a table, or each window of a recording."""
    with working() as log:
        from treegen.driver.sources import open_model

        opened = open_model(model, tables, options, log)
        log.progress("Predicting")
        parts = opened.recordings or [opened.data]
        answers = [answer for part in parts for answer in opened.model.predict(part).tolist()]
    spelled = {label: as_cell(label) for label in opened.model.classes}
    if options.probabilities:
        shares = [row for part in parts for row in opened.model.predict_proba(part).tolist()]
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["prediction", *spelled.values()])
        writer.writerows([spelled[label], *row] for label, row in zip(answers, shares, strict=True))
    elif opened.model.is_classifier:
        sys.stdout.write("".join(f"{spelled[label]}\n" for label in answers))
    elif len(opened.model.base) == 1:
        sys.stdout.write("".join(f"{value}\n" for value in answers))
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows(answers)


def explain(
    model: ModelArgument, options: ExplainOptions, tables: DataArgument = None, as_json: JsonOption = False
) -> None:
    """Show a model's tree or rules, or why a row got its answer."""
    form, tree, max_depth = options.format, options.tree, options.max_depth
    views = [f"--{name}" for name in ("format", "gains", "why") if getattr(options, name) is not None]
    if len(views) > 1:
        raise InputError(f"{' and '.join(views)} show different things. Ask for one at a time.")
    if max_depth is not None and (max_depth < 1 or form == "rules" or (views and not form)):
        raise InputError("--max-depth takes 1 or more, and applies to text, graphviz and mermaid.")
    paths = [*(tables or ()), *(options.data or ())]
    if views and not form and not paths:
        raise InputError(f"{views[0]} needs rows. Name a table after the model.")

    with working() as log:
        from treegen.driver.sources import open_model
        from treegen.explain import weighting
        from treegen.model import in_units

        opened = open_model(model, paths or None, options, log)
        if opened.model.stream:  # its rows are windows, and its features are shown in their own units
            shown, rows = in_units(opened.model, opened.rows)
            opened = replace(opened, model=shown, data=rows)
        log.note(*filter(None, [weighting(opened.model)]))
    if options.why is not None:
        facts, words = _why(opened, options.why, tree)
    elif options.gains is not None:
        facts, words = _gains(opened, options.gains, tree or 0)
    else:
        facts, words = _tree(opened.model, form or "text", tree or 0, max_depth, as_json)
    if tree is None and options.why is None and (count := len(opened.model.trees)) > 1:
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


def _gains(opened: "Opened", node: int, tree: int) -> tuple[Any, str]:
    from treegen.explain import gains

    labels = opened.labels
    if labels is None:
        raise InputError("Gains need the rows' labels, and none were found. Name their column with --label.")
    found = gains(opened.model, opened.data[labels.notna().to_numpy()], labels.dropna(), node, tree)
    return found, str(found)


def _why(opened: "Opened", row: int, tree: int | None) -> tuple[Any, str]:
    from treegen.explain import why

    if not 1 <= row <= len(opened.data):
        raise InputError(f"There is no row {row}. Choose one from 1 to {len(opened.data):,}.")
    found = why(opened.model, opened.data, row - 1, tree)
    return found, str(found)
