"""What a build finds out about a model, and how that is shown in a browser or a notebook."""

from treegen.report import wording
from treegen.report.drawing import Twig, twigs
from treegen.report.facts import Build
from treegen.report.narrowing import Narrowing, narrowing
from treegen.report.page import notebook_view, page
from treegen.report.proving import prove
from treegen.report.usage import usage

__all__ = [
    "Build",
    "Narrowing",
    "Twig",
    "narrowing",
    "notebook_view",
    "page",
    "prove",
    "twigs",
    "usage",
    "wording",
]
