"""What reading gives."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    features: pd.DataFrame
    """Numbers are float64 unless the user chose an integer type; text is `category`; missing is NaN."""
    label: "pd.Series[Any] | None" = None
    """Whole numbers are int64 and text is `category`."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each column that is not a feature was left out."""
    ordered: bool = False
    """Whether the rows form a log, in which neighbours are too alike to be shuffled apart for testing."""
    notes: tuple[str, ...] = ()
    """Lines for the user, on whatever was skipped, changed or assumed."""
    reading: dict[str, str] = field(default_factory=dict)
    """For `Model.reading`."""
    groups: "pd.Series[Any] | None" = None
    """The person, machine or session of each row, under its column's name. It is no feature."""
    recordings: NDArray[np.intp] | None = None
    """For each row, the number of its unbroken recording. None where the rows are all of one."""
    times: NDArray[np.float64] | None = None
    """Each row's time in seconds, from any origin. None where there is no clock, or its unit is unknown."""
    units: dict[str, str] = field(default_factory=dict)
    """The unit of each column for which the file states one."""
    sequence: NDArray[np.float64] | None = None
    """Numbers that put the rows in recorded order: `times`, a clock of unknown unit, or a counter."""

    def rows(self, wanted: NDArray[np.bool_]) -> "Table":
        """Return the table with only these rows."""
        return replace(
            self,
            features=self.features[wanted].reset_index(drop=True),
            label=None if self.label is None else self.label[wanted].reset_index(drop=True),
            groups=None if self.groups is None else self.groups[wanted].reset_index(drop=True),
            recordings=None if self.recordings is None else self.recordings[wanted],
            times=None if self.times is None else self.times[wanted],
            sequence=None if self.sequence is None else self.sequence[wanted],
        )


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a model remembers of its training files, so that later files can be read alike."""

    columns: tuple[str, ...] = ()
    """Every column, in the file's order, which is how a file with no header is matched."""
    clocks: dict[str, tuple[str, Literal["hour", "day"]]] = {}
    """For each feature made from a timestamp, that column and the part that was taken."""
    label_is_file_name: bool = False
    group: str | None = None
    recording: tuple[str, ...] = ()
    timestamps: tuple[str, ...] = ()
    units: dict[str, str] = {}
    """What stood beside each column's numbers, so that a later file in another unit is refused."""
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()

    def to_strings(self) -> dict[str, str]:
        return {key: msgspec.json.encode(value).decode() for key, value in msgspec.to_builtins(self).items()}

    @classmethod
    def from_strings(cls, strings: dict[str, str]) -> "Reading":
        known = strings.keys() & cls.__struct_fields__
        try:
            return msgspec.convert({key: msgspec.json.decode(strings[key]) for key in known}, cls)
        except msgspec.DecodeError as error:
            raise InputError(f"The model's `reading` is damaged: {error}. Build the model again.") from error
