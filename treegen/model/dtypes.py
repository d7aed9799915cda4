"""Which input type a column of numbers gets."""

from typing import Any, cast

from treegen.model.feature import INTEGER_TYPES, FeatureType


def numeric_type(dtype: Any) -> FeatureType:
    """Keep a NumPy integer dtype of 32 bits or fewer, and bool as uint8. Any other number is float32.

    pandas' nullable integers ("Int16") are float32 too, since only a float can say "missing".
    """
    name = str(dtype)
    if name == "bool":
        return "uint8"
    return cast(FeatureType, name) if name in INTEGER_TYPES else "float32"
