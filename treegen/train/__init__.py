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

# Loaded on first use, so that `Settings` can be had without NumPy.
_MODULES = {
    "classifier": ["ID3Classifier"],
    "evaluation": ["AnomalyScores", "ClassificationScores", "Evaluation", "RegressionScores", "evaluate"],
    "holdout": ["RowStructure", "hold_out"],
    "feature_importance": ["importances"],
    "job": ["infer_task", "plan_job"],
    "scoring": ["Fitted", "Learner", "fit_and_score"],
    "trainer": ["Training", "as_fitted", "learner", "train"],
}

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
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
