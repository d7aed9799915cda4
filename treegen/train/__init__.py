"""Training: our own ID3, scikit-learn's other trees, and honest measures of either."""

from treegen.train.classifier import ID3Classifier
from treegen.train.cuts import cheap_limits
from treegen.train.evaluation import (
    AnomalyScores,
    ClassificationScores,
    ClassScore,
    Evaluation,
    RegressionScores,
    evaluate,
)
from treegen.train.grower import Criterion, Progress
from treegen.train.holdout import Fold, HeldOut, hold_out
from treegen.train.importances import importances
from treegen.train.settings import HoldOut, ModelKind, Settings, Task
from treegen.train.training import Training, infer_task, train

__all__ = [
    "AnomalyScores",
    "ClassScore",
    "ClassificationScores",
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
    "cheap_limits",
    "evaluate",
    "hold_out",
    "importances",
    "infer_task",
    "train",
]
