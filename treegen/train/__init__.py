"""Training: our own ID3, scikit-learn's other trees, and honest measures of either."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treegen.train.settings import Criterion, HoldOut, ModelKind, Progress, Settings, Task

if TYPE_CHECKING:
    from treegen.train.classifier import ID3Classifier
    from treegen.train.evaluation import (
        AnomalyScores,
        ClassificationScores,
        Evaluation,
        RegressionScores,
        evaluate,
    )
    from treegen.train.feature_importance import importances
    from treegen.train.holdout import RowStructure, hold_out
    from treegen.train.job import infer_task, plan_job
    from treegen.train.scoring import Fitted, Learner, fit_and_score
    from treegen.train.trainer import Training, as_fitted, learner, train

# Loaded on first use, so that `Settings` can be had without NumPy. The slowest to import is last.
_MODULES = ("evaluation", "holdout", "feature_importance", "job", "scoring", "trainer", "classifier")

__all__ = [
    "AnomalyScores",
    "ClassificationScores",
    "Criterion",
    "Evaluation",
    "Fitted",
    "HoldOut",
    "ID3Classifier",
    "Learner",
    "ModelKind",
    "Progress",
    "RegressionScores",
    "RowStructure",
    "Settings",
    "Task",
    "Training",
    "as_fitted",
    "evaluate",
    "fit_and_score",
    "hold_out",
    "importances",
    "infer_task",
    "learner",
    "plan_job",
    "train",
]


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if hasattr(loaded := import_module(f"{__name__}.{module}"), name):
            return getattr(loaded, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
