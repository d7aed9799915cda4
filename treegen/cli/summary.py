"""A build, in about a screenful."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text
from rich.tree import Tree

from treegen.cli.console import STATUS_STYLES, grid, show, text
from treegen.driver.result import Build
from treegen.emit import BACKENDS
from treegen.model import Model
from treegen.model.wording import counted, printable
from treegen.report import DrawnNode, drawn_nodes, sentences, usage
from treegen.train import ClassificationScores

_MOST_NODES, _MOST_LINES = 15, 24
_MOST_FEATURES = 6
_MATRIX_WIDTH, _BRIEF_CLASSES = 64, 6
_MODEL_SUFFIXES = (".json", *(each.suffix for each in BACKENDS.values()))
_COLOURS = ("blue", "yellow", "green", "magenta", "cyan", "red")


def show_summary(build: Build) -> None:
    model = build.model
    show(text(sentences.title(model), "bold"), text(sentences.shape(model), "dim"))
    parts = [_tree(build), *_quality(build), *_checks(build), *_costs(build)]
    for heading, *body in parts:
        show("", *filter(None, [heading]), *(Padding(each, (0, 0, 0, 2), expand=False) for each in body))
    show(
        "",
        _heading("Wrote", "(unchecked)" if build.codes and build.unchecked == list(build.codes) else ""),
        *(f"  {line}" for line in _files(build)),
    )
    if build.codes:
        code = build.codes[0]
        lines = usage(code, build.rows, _MOST_FEATURES).splitlines()
        show("", _heading("Use it", ""), *(f"  {line}" for line in lines if line))


Part = tuple[RenderableType, ...]
"""A heading, which may be empty, and what stands under it."""


def _heading(words: str, remark: str) -> Text:
    return Text.assemble(text(words, "bold"), " ", text(remark))


def _tree(build: Build) -> Part:
    model = build.shown
    root, *rest = drawn_nodes(model, 0, _MOST_NODES)
    top = (
        _node(model, root)
        if root.rule
        else text("the first tree" if model.trees[1:] else "any sample", "dim")
    )
    open_branches = [Tree(top, guide_style="dim")]
    for node in rest[:_MOST_LINES]:
        open_branches[node.depth :] = [open_branches[node.depth - 1].add(_node(model, node))]
    if unshown := rest[_MOST_LINES:]:
        open_branches[0].add(text(f"and {counted(len(unshown), 'more branch', 'more branches')}", "dim"))
    return "", open_branches[0]


def _node(model: Model, node: DrawnNode) -> Text:
    condition = node.condition if len(node.condition) <= 70 else f"{node.condition[:66]} ..."
    line, colour = text(condition or "always"), _COLOURS[node.winner % len(_COLOURS)]
    if node.rule:
        line += Text.assemble(": ", text(node.rule.outcome, f"bold {colour}"))
    elif node.mix and not node.has_children:
        line += Text.assemble(": most often ", text(printable(model.classes[node.winner]), colour))
    if not node.has_children:
        behind = sentences.evidence(node.rule) if node.rule else counted(node.leaves, "leaf", "leaves")
        line += text(f"  {behind}", "dim")
    return line


def _quality(build: Build) -> Iterator[Part]:
    heading: RenderableType = ""
    body: list[RenderableType] = []
    if scores := build.evaluation:
        name, figure, others = sentences.score(scores)
        remark = f"on {counted(scores.rows, sentences.scored_row(build))}" + (
            f" ({others})" if others else ""
        )
        heading = _heading(f"{name} {figure}", remark)
        if isinstance(scores, ClassificationScores) and not (build.codes and scores.classes[_BRIEF_CLASSES:]):
            body.append(_confusion(scores))
        body.append(text(sentences.method(scores, build.fitted_on)))
    body += [text(line, "yellow") for line in sentences.remarks(build)]
    body += map(text, sentences.stream(build))
    if build.model.stream:
        body.append(text(f"Features: {sentences.listed([each.name for each in build.model.features], 8)}."))
    if build.search:
        body.append(text(sentences.search(build.search)))
    if build.left_out:
        names = [f"{name} ({reason})" for name, reason in build.left_out.items()]
        can_keep = any(reason not in ("empty", "dropped") for reason in build.left_out.values())
        hint = " To use one, pass --keep COLUMN." if can_keep else ""
        body.append(text(f"Left out: {sentences.listed(names)}.{hint}"))
    if build.never_read:
        body.append(text(f"Never read: {sentences.listed(build.never_read)}."))
    if body:
        yield heading, *body


def _confusion(scores: ClassificationScores) -> RenderableType:
    """Where the matrix would be too wide, name each class's commonest mistake."""
    labels = [printable(each.label) for each in scores.classes]
    is_wide = sum(max(len(label), 4) + 2 for label in labels) > _MATRIX_WIDTH
    rows: list[list[str | Text]] = []
    for place, (each, counts) in enumerate(zip(scores.classes, scores.confusion, strict=True)):
        shares = [sentences.percent(each.recall), sentences.percent(each.precision)]
        if is_wide:
            wrong, other = max((count, at) for at, count in enumerate(counts) if at != place)
            mistake = f"{labels[other]} ({wrong:,})" if wrong else ""
            rows.append([labels[place], f"{each.rows:,}", *shares, mistake])
        else:
            cells = [text(f"{count:,}", "bold" if at == place else "") for at, count in enumerate(counts)]
            rows.append([labels[place], *cells, *shares])
    if is_wide:
        return grid(rows, ["class", "rows", "recall", "precision", "most often taken for"], "lrrrl")
    return grid(rows, ["true / predicted", *labels, "recall", "precision"], "l" + "r" * (len(labels) + 2))


def _checks(build: Build) -> Iterator[Part]:
    if not build.checks:
        return
    rows = [
        [text(sentences.status(check), STATUS_STYLES[check.status]), text(f"{title}: {check.detail}")]
        for title, check in sentences.check_groups(build.checks, most_names=2)
    ]
    yield _heading("Checked", f"against {build.reference}"), grid(rows)


def _costs(build: Build) -> Iterator[Part]:
    rows = [
        [sentences.chip_title(own.target), *sentences.figures(own)]
        for own in build.costs
        if own.flash is not None
    ]
    if not rows:
        return
    body: list[RenderableType] = [grid(rows, ["", *sentences.COST_HEADINGS], "lrrrrrl")]
    body += map(text, sentences.missing_bounds(build.costs))
    if load := sentences.load(build):
        body.append(text(load))
    if board := build.board:
        room = f"The {board.name} has {board.flash:,} B of flash and {board.ram:,} B of RAM."
        body.append(text(f"{room} {sentences.time_on(board, build.costs)}".strip()))
    if build.integer_savings:
        body.append(text(sentences.savings(build.integer_savings)))
        if build.fitted_on:
            first, *others = sentences.type_options(build.integer_savings)
            rest = " and the like. The report lists them" if others else ""
            body.append(text(f"If later readings will fit too, pass {first}{rest}."))
    yield _heading("Cost", f"of {sentences.measured(build)} in {build.codes[0].filename}, simulated"), *body


def _files(build: Build) -> list[str]:
    """Give the page's path whole, so that a terminal can open it, and sum up a project's many files."""
    folder = build.files[0].parent
    own = [path.name for path in build.files if path.parent == folder and path.suffix in _MODEL_SUFFIXES]
    lines = [", ".join([str(folder / own[0]), *own[1:]])]
    lines += [str(path) for path in build.files if path.suffix == ".html"]
    if build.board:
        lines.append(f"a PlatformIO project for the {build.board.name}: run `pio run -t upload` in {folder}")
    return lines
