"""`treegen predict`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from treegen.cli.console import safe, working
from treegen.cli.opening import open_model
from treegen.cli.options import AllowPickleOption, FileOptions, ModelArgument, option


def predict(
    model: ModelArgument,
    data: Annotated[list[Path], typer.Argument(metavar="DATA", help="The rows, with or without a label.")],
    files: FileOptions,
    probabilities: Annotated[
        bool, option("--probabilities", None, "Print CSV: the label, then each class's probability.")
    ] = False,
    allow_pickle: AllowPickleOption = False,
) -> None:
    """Print one label or value for each row of a table."""
    opened = open_model(model, data, files, allow_pickle=allow_pickle)
    with working("Predicting"):
        answers = opened.model.predict(opened.data).tolist()
    spelled = {label: safe(label).replace("\n", "\\n") for label in opened.model.classes}
    if probabilities:
        shares = opened.model.predict_proba(opened.data).tolist()
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["prediction", *spelled.values()])
        writer.writerows([spelled[label], *row] for label, row in zip(answers, shares, strict=True))
    elif opened.model.is_classifier:
        sys.stdout.write("".join(f"{spelled[label]}\n" for label in answers))
    elif len(opened.model.base) == 1:
        sys.stdout.write("".join(f"{value}\n" for value in answers))
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows(answers)
