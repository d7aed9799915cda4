"""scikit-learn."""

from treegen.importers.common.library import FileFormat, Library
from treegen.importers.libraries.sklearn import forests, gradient_boosting
from treegen.importers.libraries.sklearn.pickles import open_pickle, open_skops

SCIKIT_LEARN = Library(
    "sklearn",
    newest_tested=(1, 10),
    readers=forests.READERS | gradient_boosting.READERS,
    formats=(
        FileFormat(rb"\x80[\x02-\x05]", (".pkl", ".pickle", ".joblib"), open_pickle),
        FileFormat(None, (".skops",), open_skops),
    ),
)
