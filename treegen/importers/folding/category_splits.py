"""Folding the splits on a categorical input, by sending each of its categories through the pipeline."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treegen.errors import InputError
from treegen.importers.common.rounding import Floats
from treegen.importers.folding.folds import Fold, Folds, Splits, ways
from treegen.importers.pipelines.predictor import Predictor
from treegen.model import Switch


def fold_categories(
    predictor: Predictor, splits: Splits, places: Mapping[int, int]
) -> tuple[Folds, set[int]]:
    """Return the folds, and the inputs for which the source tells a missing value from an unseen one."""
    inputs, columns = predictor.intake.inputs, predictor.fitted.model.features
    for c in splits:
        if predictor.columns[c].kind != "discrete" and not columns[c].is_category:
            raise InputError(
                f"The model reads {predictor.input_of(c).feature.name!r} both as a category and as a number. "
                "Give one of the two a copy of the column under another name, and fit again."
            )
    origins = {
        c: column.origin
        for c, column in enumerate(predictor.columns)
        if inputs[column.origin].feature.is_category and (column.kind == "discrete" or columns[c].is_category)
    }
    unseen, no_unseen = _seen_alone(predictor, {i: inputs[i].unseen for i in set(origins.values())}, origins)
    missing, no_missing = _seen_alone(predictor, {i: inputs[i].missing for i in origins.values()}, origins)
    with_missing = no_unseen ^ no_missing
    with_missing |= {
        i for c, i in origins.items() if not np.array_equal(unseen[c], missing[c], equal_nan=True)
    }
    known = predictor.seen({origins[c]: inputs[origins[c]].feature.categories for c in splits}, list(splits))

    folds: Folds = {}
    for c, on_column in splits.items():
        seen = np.concatenate([unseen[c], known[c], missing[c] if origins[c] in with_missing else []])
        for split, taken in zip(on_column, ways(on_column, columns[c], seen), strict=True):
            children, routes = np.unique(taken, return_inverse=True)
            switch = Switch(places[origins[c]], tuple(routes.tolist())) if len(children) > 1 else None
            folds[split] = Fold(switch, tuple(children.tolist()))
    return folds, with_missing


def _seen_alone(
    predictor: Predictor, values: Mapping[int, Any], origins: Mapping[int, int]
) -> tuple[dict[int, Floats], set[int]]:
    """Return what the trees read for one value of each input, and the inputs whose value is refused.

    A value that a step refuses reads as NaN, so that it takes each split's side for missing values.
    """
    seen: dict[int, Floats] = {}
    refused: set[int] = set()
    pending = [set(values)]
    while pending:
        group = pending.pop()
        wanted = [column for column, origin in origins.items() if origin in group]
        try:
            seen |= predictor.seen({index: [values[index]] for index in group}, wanted)
        except (TypeError, ValueError):
            if len(group) > 1:
                pending += ({index} for index in group)
            else:
                seen |= dict.fromkeys(wanted, np.array([np.nan]))
                refused |= group
    return seen, refused
