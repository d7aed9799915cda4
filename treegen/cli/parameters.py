"""What several commands take that is no option of a job."""

from pathlib import Path
from typing import Annotated

import typer

ModelArgument = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model file (treegen, XGBoost, LightGBM, skops), or a folder that `build` wrote.",
        show_default=False,
    ),
]
DataArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[DATA]...", help="Your own rows, with or without a label.", show_default=False),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
