"""Telling from the data that a column names people or machines, where its name does not settle it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from treegen.tables.column_names import words_of
from treegen.tables.groups import may_group

_KEY_NAME = re.compile(r"(.* )?([a-z]?id|name|serial|sn)( no| number)?")
_SERIAL = re.compile(r"(?=.*\d)[^\W\d][\w:.# -]*|[0-9a-fA-F:-]{8,}")
# The fewest values in a column named like a key, in any other, and in plain numbers that pass for keys.
_SEVERAL, _MANY, _MORE_THAN_HOURS = 6, 12, 25
# Shares of variance that lie between a column's values.
_CONSTANT, _CLUSTERED = 0.8, 0.25
_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 20_000, 16, 32


def evident_group(
    features: pd.DataFrame,
    others: Mapping[str, "pd.Series[Any]"],
    label: "pd.Series[Any] | None",
    kept: Collection[str],
) -> str | None:
    """Name the widest column, of the features and the `others`, whose many repeated values are groups.

    It takes two of three signs: the values look like identifiers, each has one label, and its rows cluster.
    """
    if label is None or features.shape[1] + len(others) < 2:
        return None
    rows = np.random.default_rng(0).permutation(len(label))[:_MOST_ROWS]
    label, features = label.iloc[rows], features.iloc[rows]
    classes = pd.factorize(label)[0]
    is_quantity = is_numeric_dtype(label) and classes.max() >= _MOST_CLASSES
    answers = (
        label.rank().to_numpy()[:, None]
        if is_numeric_dtype(label)
        else np.eye(_MOST_CLASSES)[classes % _MOST_CLASSES]
    )
    ranks = features.select_dtypes("number").iloc[:, :_MOST_COLUMNS].rank(pct=True).fillna(0.5)
    if not is_quantity:  # rows of one class are alike anyway
        ranks -= ranks.groupby(classes).transform("mean")
    ranks = ranks.loc[:, ranks.std() > 1e-9]
    ranks /= ranks.std()

    found = {}
    for name, column in [*features.items(), *((name, other.iloc[rows]) for name, other in others.items())]:
        codes, values = pd.factorize(np.asarray(column), sort=True)
        is_number = values.dtype.kind in "iuf"
        is_named = may_group(f"{name} id") or bool(_KEY_NAME.fullmatch(words_of(str(name))))
        is_repeated = (_SEVERAL if is_named else _MANY) <= len(values) <= 0.6 * np.count_nonzero(codes >= 0)
        if name in kept or not is_repeated or (is_number and (values % 1).any()):
            continue
        looks = (
            len(values) >= _MORE_THAN_HOURS if is_number else all(map(_SERIAL.fullmatch, map(str, values)))
        )
        rest, is_scale = ranks.drop(columns=name, errors="ignore").to_numpy(), is_number and not is_named
        is_constant = _between(answers, codes, is_scale) > _CONSTANT
        if (is_named or looks) + is_constant + (_between(rest, codes, is_scale) > _CLUSTERED) >= 2:
            found[str(name)] = len(values)
    return min(found, key=found.__getitem__, default=None)


def _between(values: NDArray[Any], codes: NDArray[np.intp], is_scale: bool) -> float:
    """Return the share of the columns' variance that the codes explain, beyond luck.

    On a scale, such as a reading in whole numbers, only what sets a code apart from the next one counts.
    """
    values, codes = values[codes >= 0], codes[codes >= 0]
    if not values.size or not (total := values.var(axis=0, ddof=1).sum()):
        return 0.0
    means, sizes = pd.DataFrame(values).groupby(codes).mean().to_numpy(), np.bincount(codes)
    within = ((values - means[codes]) ** 2).sum() / (len(codes) - len(sizes))
    # With few rows to each code, they may be alike by luck. Allow for four standard errors of it.
    within *= np.exp(4 * np.sqrt(2 * len(sizes) / len(codes) / (len(codes) - len(sizes))))
    if not is_scale:
        return float(1 - within / total)
    luck = 1 / sizes[1:] + 1 / sizes[:-1]
    steps = (np.diff(means, axis=0) ** 2).sum(axis=1) - within * luck
    steps = np.minimum(steps, 4 * total)  # one great step is a threshold
    # Steps among a few dozen codes are a rough measure, so it is enough that they reach half the variance.
    return float(min(1 - within / total, np.average(steps, weights=1 / luck) / total))
