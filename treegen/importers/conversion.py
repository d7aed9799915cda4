"""From anything that treegen supports to a Model."""

import warnings
from typing import Any

from treegen.importers.estimators import own_model
from treegen.importers.folding import fold
from treegen.importers.oracles import oracle
from treegen.importers.releases import require_agreement, untested_releases
from treegen.importers.source import describe, reporting_damage
from treegen.importers.voting import disagreement, with_hard_voting
from treegen.model import Model, validate
from treegen.targets import require_choice


def convert(source: Any, data: Any = None, *, voting: str = "soft") -> Model:
    """Return the Model that answers as `source` does: a fitted estimator, pipeline, search or booster.

    `data` holds rows as the source takes them. It supplies names and input types, and decides the
    float32 values that stand for inputs on both sides of a threshold. `voting="hard"` gives each tree
    of a forest one whole vote, which changes some answers; a warning says how many on `data`.
    """
    require_choice("voting", voting, ("soft", "hard"))
    with reporting_damage(source):
        model = own_model(source) or _imported(source, data)
    if voting == "soft":
        return model
    voted = with_hard_voting(model)
    if data is None:
        warnings.warn("Hard voting changes some answers. Pass data to measure how many.", stacklevel=2)
    else:
        warnings.warn(str(disagreement(model, voted, model.encode(data))), stacklevel=2)
    return voted


def depends_on_rows(source: Any) -> bool:
    """Tell whether `data` can move a limit: where the source scales or compares its inputs as float64."""
    if own_model(source):
        return False
    described = describe(source, None)
    return described.draft.compares_float64 or any(column.kind == "scaled" for column in described.columns)


def _imported(source: Any, data: Any) -> Model:
    model = validate(fold(describe(source, data)))
    if releases := untested_releases():
        require_agreement(oracle(source, model, data), releases)
    return model
