"""A new release of a library may store its trees otherwise, and say nothing. So its models are tried out."""

import re
import sys

import numpy as np

from treegen.errors import InputError
from treegen.importers.libraries import LIBRARIES
from treegen.importers.oracles import Oracle
from treegen.model import INTEGER_TYPES, Model, Rows, Threshold

NEWEST_TESTED = {library.package: library.newest_tested for library in LIBRARIES}

_TRIAL_ROWS = 200
_TOLERANCE = 1e-5  # a misread model is off by far more, and `verify` holds it to the promise


def untested_releases() -> list[str]:
    """Name the libraries in use that are newer than any that importing was tested with."""
    versions = {name: sys.modules[name].__version__ for name in NEWEST_TESTED if sys.modules.get(name)}
    return [
        f"{name} {version}"
        for name, version in versions.items()
        if tuple(map(int, re.findall(r"\d+", version)[:2])) > NEWEST_TESTED[name]
    ]


def require_agreement(library: Oracle, releases: list[str]) -> None:
    model = library.model
    rows = _trial_rows(model)
    rows = rows[library.accepts(rows)]
    theirs, ours = library.ask_rows(rows), model.outputs(model.scores(rows))
    allowed = theirs.rounding + _TOLERANCE * np.abs(ours).max(initial=0, where=np.isfinite(ours))
    if not np.allclose(ours, theirs.outputs, rtol=0, atol=allowed, equal_nan=True):
        raise InputError(
            f"treegen's reading of this {model.source} answers otherwise than {' or '.join(releases)}, which "
            "is newer than treegen knows. Upgrade treegen, or fit the model with an earlier release."
        )


def _trial_rows(model: Model) -> Rows:
    """Draw each number from its feature's limits, and each category from its codes. Some rows get a gap."""
    random = np.random.default_rng(0)
    values = [list(map(float, range(each.code_count))) for each in model.features]
    for split in (split for tree in model.trees for split in tree.splits):
        if isinstance(split, Threshold) and np.isfinite(split.limit):
            values[split.feature].append(split.limit)
    rows = np.column_stack([random.choice(own, _TRIAL_ROWS) for own in values])
    for cells, feature in zip(rows.T, model.features, strict=True):
        if feature.type in INTEGER_TYPES:
            cells[:] = np.floor(cells).clip(*INTEGER_TYPES[feature.type])
    if floats := [index for index, each in enumerate(model.features) if each.type == "float32"]:
        gapped = np.arange(0, _TRIAL_ROWS, 4)
        rows[gapped, random.choice(floats, len(gapped))] = np.nan
    return rows
