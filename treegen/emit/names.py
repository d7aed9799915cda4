"""Turning any column name or label into a valid, distinct and recognisable identifier."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass

from anyascii import anyascii

from treegen.emit import reserved
from treegen.errors import InputError
from treegen.model import Feature, Model

_LONGEST = 48
_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus", "%": "pct", "#": "num", "&": "and"}
_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_MINUS = re.compile(r"(?<![\w)])-(?=\.?\d)|(?<=\w)-$")
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+[a-z]*")


@dataclass(frozen=True)
class Names:
    fields: Sequence[str]
    category_types: Sequence[str]
    """For each feature; empty for a number."""
    categories: Sequence[Sequence[str]]
    """For each feature, by code."""
    classes: Sequence[str]


def rust_names(model: Model, name: str) -> Names:
    return _scoped_names(model, lambda words, kind: _unreserved(_camel(words), kind, {"Self"}))


def cpp_names(model: Model, name: str) -> Names:
    """The k keeps clear of macros such as B0 and Serial."""
    return _scoped_names(model, lambda words, _: "k" + _camel(words))


def _scoped_names(model: Model, variant: Callable[[list[str], str], str]) -> Names:
    def variants(words: Iterable[list[str]], kind: str) -> list[str]:
        return _distinct(words, lambda own: variant(own, kind), set())

    fields = field_names([feature.name for feature in model.features])
    types = _distinct(map(_words, fields), _type, set())
    return Names(
        fields,
        [own if feature.is_category else "" for own, feature in zip(types, model.features, strict=True)],
        [variants(_category_words(feature), "Value") for feature in model.features],
        variants(map(_words, model.classes), "Class"),
    )


def field_names(originals: Sequence[str]) -> list[str]:
    return _distinct(map(_words, originals), _field, set(), originals)


def c_names(model: Model, name: str) -> Names:
    """C has one scope for all constants, so each carries the names of its model and its feature."""
    features, fields = model.features, field_names([feature.name for feature in model.features])
    labels, classes = map(_category_words, features), [_words(label) for label in model.classes]
    macros = ("feature_count", "class_count", "output_count", "treegen_h", "treegen_hpp")
    taken = {f"{name}_{macro}".upper() for macro in macros}

    def constants(prefix: str, words: list[list[str]]) -> list[str]:
        return _distinct(words, lambda own: "_".join([name, prefix.rstrip("_"), *own]).upper(), taken)

    class_names = constants("class", classes)
    # C++ refuses a struct in which a field has the name of another's type.
    stems = ([field.rstrip("_")] for field in fields)
    types = _distinct(stems, lambda own: "_".join([name, *own, "category"]), set(fields))
    return Names(
        fields,
        [own if feature.is_category else "" for own, feature in zip(types, features, strict=True)],
        [constants(field, words) for field, words in zip(fields, labels, strict=True)],
        class_names,
    )


def require_name(name: str) -> None:
    is_valid = re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name)
    if not is_valid or name in reserved.WORDS | reserved.MODULES | reserved.TYPES:
        suggestion = _field(_words(name)).rstrip("_") + ("_model" if is_valid else "")
        raise InputError(f"The name {name!r} cannot be used in C, C++ and Rust. Try {suggestion!r}.")
    if name.lower() in reserved.HEADERS:
        raise InputError(f"{name}.h would hide the system's header of that name. Try '{name}_model'.")


def _words(label: object) -> list[str]:
    text = anyascii(str(label))
    text = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", _MINUS.sub(" minus ", text))
    words = _WORD.findall(text[: 2 * _LONGEST])
    if not words:  # nothing but symbols, so use their names
        spoken = ("minus" if c == "-" else unicodedata.name(c, "symbol") for c in str(label).strip()[:3])
        words = _WORD.findall(" ".join(spoken)) or ["empty"]
    return " ".join(words).lower()[:_LONGEST].split()


def _category_words(feature: Feature) -> list[list[str]]:
    labels = ("missing" if label is None else label for label in feature.categories)
    return [["unknown"], *map(_words, labels)] if feature.is_category else []


def _distinct(
    all_words: Iterable[list[str]],
    spell: Callable[[list[str]], str],
    taken: set[str],
    originals: Sequence[str] = (),
) -> list[str]:
    """Number the later of two names that come out alike. A name that needed no change keeps its spelling."""
    listed = list(all_words)
    names = [spell(words) for words in listed]
    unchanged = {own for own, original in zip(names, originals, strict=False) if own == original}
    taken |= unchanged
    last_number: dict[str, int] = {}
    for place, (words, wanted) in enumerate(zip(listed, list(names), strict=True)):
        if wanted in unchanged and wanted == originals[place]:
            continue
        while names[place] in taken:
            last_number[wanted] = last_number.get(wanted, 1) + 1
            names[place] = spell([*words, str(last_number[wanted])])
        taken.add(names[place])
    return names


def _field(words: list[str]) -> str:
    field = "_".join(words)
    return f"x{field}" if field[0].isdigit() else f"{field}_" if field in reserved.WORDS else field


def _type(words: list[str]) -> str:
    """A name without a small letter, such as B0 or X, may well be a macro."""
    camel = _camel(words)
    return f"{camel}Category" if camel.isupper() or camel in reserved.TYPES else camel


def _camel(words: list[str]) -> str:
    """An underscore stays between digits, so that 1.5 and 15 differ."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", "_".join(word.capitalize() for word in words))


def _unreserved(identifier: str, prefix: str, words: Container[str]) -> str:
    return prefix + identifier if identifier[0].isdigit() or identifier in words else identifier
