"""Holding simulated runs to the bound that the machine code gave."""

from treegen import chips

_ROWS = 60


def exceeded(trial, code, target):
    """Time a Trial's edge rows, and describe the fault if one is slower than the bound."""
    try:
        found = chips.measure(code, trial.cases.sample(_ROWS).rows, target)
    except chips.TooLarge:
        return []
    if found.bound is None or found.worst <= found.bound:
        return []
    return [f"{code.filename}\n{code.plan.options}\n{target}\nA row took {found.worst}, past {found.bound}."]
