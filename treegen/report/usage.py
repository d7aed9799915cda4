"""The few lines that call the generated code, with a real row's values."""

import math

import numpy as np

from treegen.emit import Code, environment
from treegen.model import Rows


def usage(code: Code, rows: Rows | None = None, most_features: int | None = None) -> str:
    """Spell a call for the first row. Features past `most_features` are left to the reader."""
    model, inputs = code.plan.model, code.plan.inputs
    row = np.array([[float(bool(feature.categories)) for feature in model.features]])
    if rows is not None and len(rows):
        row = np.where(np.isfinite(rows[:1]), rows[:1], row)
    values = inputs.pack(row)[0].item()
    return (
        environment()
        .get_template("report/usage.rust.j2" if code.language == "rust" else "report/usage.c.j2")
        .render(
            code=code,
            model=model,
            values=[0.0 if math.isnan(value) else value for value in values],
            shown=model.used_features[:most_features] or (0,),
            unshown=len(model.used_features[most_features:]) if most_features else 0,
        )
        .strip()
    )
