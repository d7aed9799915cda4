"""How far a score can be trusted, and whether two scores differ by more than luck."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from treegen.train.evaluation import AnomalyScores, ClassificationScores, Evaluation, RegressionScores
from treegen.train.runs import Floats, Indexes

_Z = 1.96
_WIDE = 0.1  # an interval of more points than this deserves a word
_WIDE_RATIO = 1.5  # and likewise between the ends of an RMS error's
_LUCK = 2  # standard errors
_MOST_LUCK = 0.03  # in an accuracy's standard error, so that a recording gains nothing by being small
_LEAST_GAP = 0.01
_LEAST_RATIO = 1.1
_WORDS = {
    "classification": ("the accuracy", ".0%"),
    "regression": ("the RMS error", ".3g"),
    "anomaly": ("the share flagged", ".0%"),
}


def with_interval(scores: Evaluation, outcomes: Floats, clusters: Indexes, units: int) -> Evaluation:
    """Add a 95% interval for the mean of the rows' outcomes, given that rows of one cluster err together.

    `units` counts the groups or distinct rows, which is all there is to go by where outcomes are all alike.
    """
    clusters = np.unique(clusters, return_inverse=True)[1]
    mean, count = float(outcomes.mean()), int(clusters.max()) + 1
    spread = float((np.bincount(clusters, outcomes - mean) ** 2).sum()) * count / max(count - 1, 1)
    # A few clusters tell little of their own spread, which Student's t allows for.
    variance = spread * (float(stdtrit(count - 1, 0.975)) / _Z / len(outcomes)) ** 2 if count > 1 else 0.0
    if isinstance(scores, RegressionScores):
        doubt = max(math.sqrt(variance) / (mean or 1), 1 / math.sqrt(len(outcomes)))
        ratio = math.exp(_Z / 2 * doubt)
        low, high, is_wide = scores.rmse / ratio, scores.rmse * ratio, mean > 0 and ratio**2 > _WIDE_RATIO
    else:
        low, high = _wilson(mean, min(len(outcomes), mean * (1 - mean) / variance) if variance else units)
        is_wide = high - low > _WIDE
    name, form = _WORDS[scores.task]
    caveat = (
        f"There are too few independent held-out rows to tell closely: {name} could be anywhere "
        f"from {low:{form}} to {high:{form}} (95% confidence)."
    )
    return replace(scores, interval=(low, high), caveats=(caveat,) * is_wide)


def disagree(one: Evaluation, other: Evaluation) -> bool:
    """Tell whether two scores differ both by more than luck and by enough to matter."""
    explained = [own.r2 for own in (one, other) if isinstance(own, RegressionScores) and own.r2 is not None]
    if len(explained) == 2 and np.ptp(explained) < _LEAST_GAP:
        return False
    return any(
        abs(first - second) > max(least, _LUCK * math.sqrt(first_variance + second_variance))
        for (first, first_variance, least), (second, second_variance, _) in zip(
            _errors(one), _errors(other), strict=True
        )
    )


def is_worse(one: Evaluation, other: Evaluation) -> bool:
    return sum(error for error, _, _ in _errors(one)) > sum(error for error, _, _ in _errors(other))


def beside(worse: Evaluation, better: Evaluation, flatters: bool) -> Evaluation:
    """Give the better score beside the worse. It `flatters` if it came from shuffling a recording."""
    if isinstance(better, ClassificationScores):
        figure = f"accuracy {better.accuracy:.1%} (balanced {better.balanced_accuracy:.1%})"
    elif isinstance(better, RegressionScores):
        figure = f"RMS error {better.rmse:.4g}" + ("" if better.r2 is None else f" (R2 {better.r2:.3f})")
    else:
        figure = f"{better.flagged:.1%} flagged"
    caveat = (
        f"Neighbouring rows resemble each other, as in a recording. Shuffled rows give {figure}, "
        "which holds only if each row was measured apart from its neighbours."
        if flatters
        else f"Contiguous blocks give {figure}, so those rows were easier than the rest."
    )
    return replace(worse, comparison=better, caveats=(caveat, *worse.caveats))


def _errors(scores: Evaluation) -> list[tuple[float, float, float]]:
    """Return each measure of error, with its variance and the least difference in it that matters."""
    if isinstance(scores, RegressionScores):
        return [(math.log(scores.rmse + 1e-300), 1 / scores.rows, math.log(_LEAST_RATIO))]
    if isinstance(scores, AnomalyScores):
        return [(scores.flagged, _variance(scores.flagged, scores.rows), _LEAST_GAP)]
    recalls = [_variance(own.recall, own.rows) for own in scores.classes if own.recall is not None]
    return [
        (1 - scores.accuracy, min(_variance(scores.accuracy, scores.rows), _MOST_LUCK**2), _LEAST_GAP),
        (1 - scores.balanced_accuracy, sum(recalls) / len(recalls) ** 2, _LEAST_GAP),
    ]


def _variance(share: float, count: int) -> float:
    """One more hit and one more miss keep a share of 0 or 1 from seeming certain."""
    share = (share * count + 1) / (count + 2)
    return share * (1 - share) / (count + 2)


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = _Z**2 / count
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)
