"""Fitted models from other libraries, as Models. Each library's name and quirks end here.

`libraries` reads an estimator's trees, and `pipelines` traces its columns back to the raw inputs.
`precision` settles their dtypes. `folding` then restates each split on those inputs, and in float32.
"""

from treegen.importers.conversion import convert, differing_without_rows, import_source
from treegen.importers.model_files import is_model_file, open_source, saved_model_in, saved_models
from treegen.importers.oracles import LibraryOracle, Oracle, SourceAnswers
from treegen.importers.precision import FittedOn
from treegen.importers.voting import Disagreement, disagreement, with_hard_voting

__all__ = [
    "Disagreement",
    "FittedOn",
    "LibraryOracle",
    "Oracle",
    "SourceAnswers",
    "convert",
    "differing_without_rows",
    "disagreement",
    "import_source",
    "is_model_file",
    "open_source",
    "saved_model_in",
    "saved_models",
    "with_hard_voting",
]
