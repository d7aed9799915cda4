"""Training: our own ID3, scikit-learn's other trees, and honest measures of either."""

from typing import TYPE_CHECKING, Any

from treegen.train.choice import Criterion
from treegen.train.cuts import cheap_limits
from treegen.train.evaluation import (
    AnomalyScores,
    ClassificationScores,
    ClassScore,
    Evaluation,
    RegressionScores,
    class_numbers,
    evaluate,
    regression_labels,
)
from treegen.train.gains import ColumnGain, entropy_gains, variance_gains
from treegen.train.grower import Progress
from treegen.train.holdout import Fold, HeldOut, hold_out
from treegen.train.importances import holds_fractions, importances, node_sums
from treegen.train.job import infer_task
from treegen.train.settings import HoldOut, ModelKind, Settings, Task
from treegen.train.training import Training, as_fitted, train

if TYPE_CHECKING:
    from treegen.train.classifier import ID3Classifier

__all__ = [
    "AnomalyScores",
    "ClassScore",
    "ClassificationScores",
    "ColumnGain",
    "Criterion",
    "Evaluation",
    "Fold",
    "HeldOut",
    "HoldOut",
    "ID3Classifier",
    "ModelKind",
    "Progress",
    "RegressionScores",
    "Settings",
    "Task",
    "Training",
    "as_fitted",
    "cheap_limits",
    "class_numbers",
    "entropy_gains",
    "evaluate",
    "hold_out",
    "holds_fractions",
    "importances",
    "infer_task",
    "node_sums",
    "regression_labels",
    "train",
    "variance_gains",
]


def __getattr__(name: str) -> Any:
    """Load the estimator on first use, since scoring and explaining do not need scikit-learn."""
    if name != "ID3Classifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from treegen.train.classifier import ID3Classifier

    return ID3Classifier
