"""How a build and a model are shown in a browser or a notebook, and the words that the terminal shares."""

from treegen.report import sentences
from treegen.report.drawing import DrawnNode, drawn_nodes
from treegen.report.page import notebook_view, page
from treegen.report.usage import usage

__all__ = ["DrawnNode", "drawn_nodes", "notebook_view", "page", "sentences", "usage"]
