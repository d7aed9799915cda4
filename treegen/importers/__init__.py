"""Fitted models from other libraries, as Models. Each library's name and quirks end here.

A reader turns an estimator into a Draft, whose trees split the columns that the estimator is given.
Folding then restates each split in terms of the raw inputs, and in float32.
"""

from treegen.importers.conversion import convert, depends_on_rows
from treegen.importers.files import is_model_file, open_source, saved_model_in, saved_models
from treegen.importers.oracles import Answers, Oracle, oracle
from treegen.importers.voting import Disagreement, disagreement, with_hard_voting

__all__ = [
    "Answers",
    "Disagreement",
    "Oracle",
    "convert",
    "depends_on_rows",
    "disagreement",
    "is_model_file",
    "open_source",
    "oracle",
    "saved_model_in",
    "saved_models",
    "with_hard_voting",
]
