"""From anything that treegen supports to a Model, and to the oracle that it must agree with."""

import warnings
from typing import Any, get_args

import numpy as np

from treegen.errors import InputError
from treegen.importers.folding import fold
from treegen.importers.libraries import own_model
from treegen.importers.oracles import LibraryOracle, Oracle
from treegen.importers.pipelines.predictor import describe, reporting_damage
from treegen.importers.precision import FittedOn, settle_dtypes
from treegen.importers.releases import require_agreement, untested_releases
from treegen.importers.voting import disagreement, with_hard_voting
from treegen.model import Model, validate, with_stream
from treegen.targets import require_choice


def convert(
    source: Any, data: Any = None, *, voting: str = "soft", fitted_on: FittedOn | None = None
) -> Model:
    """Return the Model that answers as `source` does: a fitted estimator, pipeline, search or booster.

    `data` holds rows as the source takes them, and supplies names and dtypes. `fitted_on` is needed only
    where neither they nor the source show its dtype. `voting="hard"` gives each tree of a forest one
    whole vote, which changes some answers; a warning says how many on `data`.
    """
    require_choice("voting", voting, ("soft", "hard"))
    model = import_source(source, data, fitted_on).model
    if voting == "soft":
        return model
    voted = with_hard_voting(model)
    if data is None:
        warnings.warn("Hard voting changes some answers. Pass `data` to measure how many.", stacklevel=2)
    else:
        warnings.warn(str(disagreement(model, voted, model.encode(data))), stacklevel=2)
    return voted


def import_source(
    source: Any, data: Any = None, fitted_on: FittedOn | None = None, *, has_dtypes: bool = True
) -> Oracle:
    """Convert a source, and return the oracle that holds the Model. Rows from a CSV file have no dtypes."""
    if fitted_on is not None:
        require_choice("fitted_on", fitted_on, get_args(FittedOn))
    if isinstance(source, Oracle):
        return source
    with reporting_damage(source):
        if own := own_model(source) or _behind_windows(source):
            return Oracle(own)
        predictor, *rivals = settle_dtypes(describe(source, data), fitted_on, has_dtypes)
        model = validate(fold(predictor))
        if any(fold(rival).trees != model.trees for rival in rivals):
            raise InputError(
                f"Nothing in this {model.source} shows whether it was fitted on float32 or on float64, and "
                'a reading on a limit goes a different way in each. Pass `fitted_on="float64"`, which is '
                'what pandas and NumPy use unless told otherwise, or `fitted_on="float32"`.'
            )
        library = LibraryOracle(model, source, predictor)
        if releases := untested_releases():
            require_agreement(library, releases)
    return library


def _behind_windows(source: Any) -> Model | None:
    """Convert a pipeline whose first step is `WindowFeatures`, or return None."""
    pipeline = getattr(source, "best_estimator_", source)
    steps: Any = getattr(pipeline, "steps", ())
    if len(steps) < 2 or not (stream := getattr(steps[0][1], "stream_", None)):
        return None
    # Each feature is one byte, so these rows hold every value that a limit must part.
    codes = np.tile(np.arange(256, dtype=np.uint8)[:, None], len(steps[0][1].get_feature_names_out()))
    return validate(with_stream(convert(pipeline[1:], codes), stream))


def differing_without_rows(informed: Oracle, data: Any, fitted_on: FittedOn | None = None) -> Model | None:
    """Convert the source again with no rows, and return that Model if it answers `data` otherwise."""
    if data is None or not isinstance(informed, LibraryOracle):
        return None
    try:
        blind = convert(informed.source, fitted_on=fitted_on)
    except InputError:  # nobody can have exported it without rows
        return None
    model = informed.model
    if [each.categories for each in blind.features] != [each.categories for each in model.features]:
        return None  # the rows supply labels, without which the code takes other inputs
    rows = model.encode(data)
    return None if np.array_equal(blind.scores(rows), model.scores(rows)) else blind
