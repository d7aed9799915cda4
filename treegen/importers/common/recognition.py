"""Recognising another library's objects without importing it."""

import re
from collections.abc import Container
from typing import Any

from treegen.errors import InputError

_SHAPES_ANSWERS = re.compile(
    r"(?!set_|fit).*(predict|transform|decision_f|score_samples|apply|_preprocess_X)"
)


def known_class(thing: Any, names: Container[str], package: str = "sklearn") -> str | None:
    """Return the nearest of a package's classes that `thing` is. Refuse it if it answers its own way."""
    additions = list(getattr(thing, "__dict__", ()))
    for ancestor in type(thing).__mro__:
        if ancestor.__module__.partition(".")[0] == package and ancestor.__name__ in names:
            for name in additions:
                if _SHAPES_ANSWERS.match(name) and callable(getattr(ancestor, name, None)):
                    raise InputError(
                        f"This {type(thing).__name__} overrides {name}(), so treegen cannot know what it "
                        f"computes. Pass a plain {ancestor.__name__}."
                    )
            return ancestor.__name__
        additions += vars(ancestor)
    return None


def require_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call fit() first.") from error
