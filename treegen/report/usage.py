"""The few lines that call the generated code, with a real row's values."""

import math

import numpy as np

from treegen.deploy import resting_sample
from treegen.emit import Code, environment
from treegen.model import Rows


def usage(code: Code, rows: Rows | None, most_features: int) -> str:
    """Spell a call for the first row. Features past `most_features` are left to the reader."""
    model = code.plan.model
    if stream := model.stream:
        when = f"For each sample, {stream.rate:g} times a second:" if stream.rate else "For each sample:"
        template = environment().get_template(f"report/stream_usage.{code.backend.family}.j2")
        sample = resting_sample(code)
        return template.render(code=code, model=model, sample=sample, when=when, most=most_features).strip()
    row = np.array([[float(bool(feature.categories)) for feature in model.features]])
    if rows is not None and len(rows):
        row = np.where(np.isfinite(rows[:1]), rows[:1], row)
    # NAN would need <math.h>, and in an array it is how a missing category is passed.
    values = [0.0 if math.isnan(value) else value for value in code.plan.inputs.pack(row)[0].item()]
    template = environment().get_template(f"report/usage.{code.backend.family}.j2")
    read = model.used_features or (0,)
    return template.render(code=code, model=model, values=values, read=read, most=most_features).strip()
