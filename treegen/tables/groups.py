"""Which rows belong together: those of one person or machine, and those of one unbroken recording."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.tables.column_names import words_of

GROUP = "a group"
RECORDING = "a recording's name"

_KEY = r"(id|no|nr|num|number|name|code|key|idx|index|uid|uuid|serial|mac)"
_ALWAYS = (
    r"subj(ect)?|user|participant|person|volunteer|patient|speaker|wearer|individual|animal|受试者|用户",
    r"machine|device|设备",
    r"session",
)
"""Nouns that name a group by themselves. A session lies within a person, so the widest come first."""
_WITH_KEY = (
    r"sub|player|athlete|driver|operator|worker|customer|cow|dog|horse|sheep",
    r"unit|engine|motor|pump|turbine|bearing|battery|vehicle|drone|robot|asset|equipment|board|node|mote"
    r"|sensor|meter|station|site|house(hold)?|building|group",
    r"exp(eriment)?|batch",
)
"""Nouns that could be a reading or a setting, unless `id` or the like goes with them."""
_GROUP_NAMES = [
    re.compile(rf"(test)?({always})|({always}|{keyed}){_KEY}|{_KEY}({always})|id({keyed})")
    for always, keyed in zip(_ALWAYS, _WITH_KEY, strict=True)
]
_RECORDING_NAME = re.compile(
    rf"(recording|take|trial|burst|clip|capture|repetition|file){_KEY}?"
    rf"|(rec|rep|run|segment|series|sequence|seq|window|episode)id|(rec|rep|run|segment){_KEY}"
)
_FLAGS = frozenset(["0", "1", "0.0", "1.0", "true", "false", "yes", "no", "on", "off"])
_SHORTEST_RECORDING = 4


def group_columns(frame: pd.DataFrame) -> list[Any]:
    """Return the columns that name each row's person, machine or session. The first is the group.

    None of them is a feature: a tree would learn who is who, and fail on anyone new.
    """
    ranks = {name: rank for name, column in frame.items() if (rank := _group_rank(str(name), column))}
    return sorted(ranks, key=ranks.__getitem__)


def recording_columns(frame: pd.DataFrame) -> list[Any]:
    """Return the columns that name each row's recording, such as `take` or `trial`."""
    return [
        name
        for name, column in frame.items()
        if _RECORDING_NAME.fullmatch(_joined(str(name)))
        and _holds_names(str(name), column)
        and _SHORTEST_RECORDING * (changes(column).sum() + 1) <= len(column)
    ]


def may_group(name: str) -> bool:
    """Tell by its name alone whether a column could be one of the two kinds above."""
    return any(pattern.fullmatch(_joined(name)) for pattern in (*_GROUP_NAMES, _RECORDING_NAME))


def _group_rank(name: str, column: "pd.Series[Any]") -> int:
    fits = (rank for rank, pattern in enumerate(_GROUP_NAMES, start=1) if pattern.fullmatch(_joined(name)))
    rank = next(fits, 0)
    return rank if rank and _holds_names(name, column) else 0


def _holds_names(name: str, column: "pd.Series[Any]") -> bool:
    """Tell names that repeat from a measurement, and from a flag such as `person`: seen or not."""
    kinds = column.dropna().unique().tolist()
    if not 2 <= len(kinds) <= 0.75 * len(column) or 2 * column.count() < len(column):
        return False
    is_flag = all(str(kind).lower() in _FLAGS for kind in kinds) and not re.search(_KEY, _joined(name))
    are_whole = all(kind.is_integer() for kind in kinds if isinstance(kind, float))
    return are_whole and not is_flag and not drifts(column)


def drifts(column: "pd.Series[Any]") -> bool:
    """Names stay, take turns or are shuffled. Only a reading keeps stepping a little up and down."""
    values = np.asarray(column.dropna())
    if values.dtype.kind not in "iuf":
        return False
    steps = np.diff(values.astype(np.float64))
    moves = steps[steps != 0]
    is_two_way = len(moves) > max(20, len(np.unique(values))) and 0.25 < (moves > 0).mean() < 0.75
    return bool(is_two_way and np.median(np.abs(moves)) < 0.4 * values.std())


def changes(column: "pd.Series[Any]") -> NDArray[np.bool_]:
    return np.asarray(np.diff(pd.factorize(column)[0]) != 0)


def _joined(name: str) -> str:
    return words_of(name).replace(" ", "")
