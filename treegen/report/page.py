"""report.html, and the tree in a notebook. Neither needs a script or the network, and both stay small."""

from dataclasses import dataclass
from typing import Any

from treegen.driver.arguments import with_flags
from treegen.driver.result import Build
from treegen.emit import environment
from treegen.model import Model, in_units
from treegen.model.wording import printable
from treegen.report import sentences
from treegen.report.drawing import DrawnNode, busiest_rules, drawn_nodes
from treegen.report.plot import plot
from treegen.report.traces import MOST_CHANNELS, signals
from treegen.report.usage import usage
from treegen.train import ClassificationScores

_MOST_NODES, _MOST_OPEN_NODES, _MOST_TREES = 1_500, 23, 5
_CHART_LEAVES, _CHART_DEPTH = 8, 5
"""The largest tree that is drawn from the top down. Others are outlines, which can grow without end."""
_MOST_RULES = 200
_MOST_MATRIX_CLASSES, _MOST_LISTED = 30, 300


@dataclass(frozen=True)
class _Drawing:
    nodes: list[DrawnNode]

    @property
    def leaves(self) -> int:
        return self.nodes[0].leaves

    @property
    def is_chart(self) -> bool:
        return self.leaves <= _CHART_LEAVES and max(node.depth for node in self.nodes) <= _CHART_DEPTH

    @property
    def hidden_leaves(self) -> int:
        return self.leaves - sum(node.rule is not None for node in self.nodes)


def page(build: Build) -> str:
    scores = build.evaluation
    classes = scores.classes if isinstance(scores, ClassificationScores) else ()
    return _render(
        "report.html.j2",
        build.shown,
        build=build,
        signals=signals(build),
        MOST_CHANNELS=MOST_CHANNELS,
        rules=busiest_rules(build.shown, _MOST_RULES if len(build.model.trees) == 1 else _MOST_RULES // 5),
        class_scores=classes,
        has_matrix=len(classes) <= _MOST_MATRIX_CLASSES,
        snippets={code.backend.title: usage(code, build.rows, _MOST_LISTED) for code in build.codes},
        plot=build.search and plot(build.search),
        with_flags=with_flags,
    )


def notebook_view(model: Model) -> str:
    return _render("notebook.html.j2", in_units(model)[0])


def _render(template: str, model: Model, **facts: Any) -> str:
    count = min(len(model.trees), _MOST_TREES)
    drawings = [
        _Drawing(drawn_nodes(model, number, _MOST_NODES // count, _MOST_OPEN_NODES))
        for number in range(count)
    ]
    html = environment().get_template(f"report/{template}")
    return html.render(
        model=model, drawings=drawings, words=sentences, plain=printable, MOST=_MOST_LISTED, **facts
    )
