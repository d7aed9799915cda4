"""The largest inputs that treegen accepts. Anything larger is refused before the work starts."""

from treegen.errors import InputError

LIMITS = {
    "rows": 20_000_000,
    "columns": 20_000,
    "categories": 10_000,
    "classes": 5_000,
    "samples": 32_000,  # in a window, so that their sum fits 32 bits
    "nodes": 5_000_000,
    "bytes in a model file": 512_000_000,
}


def require_within(what: str, count: int, subject: str, mend: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{subject} has {count:,} {what}, and the limit is {LIMITS[what]:,}. {mend}")
