"""Classes that are told by the names of files or folders: `punch.csv`, `close_01.csv`, `walk/3.wav`."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from treegen.errors import InputError
from treegen.model.wording import listed
from treegen.tables.groups import may_group
from treegen.tables.notation import tidy

FILE_NAME, FOLDER_NAME = "filename", "folder"
"""What `label` takes to mean the names of the files, or of their folders."""

_MARKED_TAKE = re.compile(
    r"(.+?)(?: ?\(\d+\)|[ _-]+copy(?: ?\(?\d+\)?)?"
    r"|[ _.-]+(?:take|trial|rec|recording|sample|rep|part|session|subject|user)[ _-]?\d+"
    r"|[ _.-]+(?:\d{4}-?\d\d-?\d\d|\d{10})[\dT _.:-]*"
    r"|(?<=\D)\..+|\.(?=\w*[a-z]).+)",  # Edge Impulse ends the class at the first dot
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?P<name>.*?[^ _.#-])[ _.#-]*(?<!\d)(?P<take>\d+)")
_NUMBER_FIRST = re.compile(r"(?P<take>\d+)[ _.-]+(?P<name>\D.*)")
_SENSOR = re.compile(r"(linear ?|total)?(acceler|gyroscope|magnetometer|gravity|barometer).*", re.IGNORECASE)
_SPLIT_FOLDER = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|day|week|[sp]|", re.IGNORECASE)


def class_names(paths: Sequence[Path], chosen: str | None = None) -> list[str]:
    """Name each file's class. `chosen` is FILE_NAME or FOLDER_NAME, where the user has said which."""
    folders, stems = [_folder(path) for path in paths], [_stem(path) for path in paths]
    has_folders = len(set(folders)) > 1
    if chosen == FOLDER_NAME or (has_folders and len(set(stems)) == 1):
        return folders
    if not chosen and len(sensors := sorted(set(filter(_SENSOR.fullmatch, map(_without_take, stems))))) > 1:
        raise InputError(
            f"The files {listed(sensors)} are sensors, not classes. Name those of one sensor, in a folder "
            f'for each class, or pass `label="{FILE_NAME}"`.'
        )
    if has_folders and not chosen:
        kinds = [re.sub(r"[\W\d_]+", "", stem) for stem in stems]
        pairs = set(zip(folders, kinds, strict=True))
        are_words = all(re.fullmatch(r"\D+", _without_take(stem)) for stem in stems) and len(set(kinds)) > 1
        are_splits = all(_is_split(folder) for folder in folders)
        if len(set(stems)) == len(stems) == len(set(folders)) and are_words:
            pass  # each file is alone in its folder
        elif not are_words or (len(pairs) == len(set(kinds)) and not are_splits):
            return folders
        elif not are_splits:
            raise InputError(
                f"The classes could be the folders ({listed(sorted(set(folders)))}) or the files "
                f'({listed(sorted(set(stems)))}). Pass `label="{FOLDER_NAME}"` or `label="{FILE_NAME}"`.'
            )
    return _without_takes(stems, is_chosen=bool(chosen))


def known_classes(paths: Sequence[Path], classes: Collection[object]) -> list[str] | None:
    """Name each file's class from among a model's, if every file has one."""
    names = []
    for path in paths:
        guesses = (_stem(path), _unmarked(_stem(path)), _without_take(_stem(path)), _folder(path))
        names += [guess for guess in guesses if guess in classes][:1]
    return names if len(names) == len(paths) else None


def folder_groups(paths: Sequence[Path]) -> list[str] | None:
    """Name each file's group, where the folders are such as `subject1` and `subject2`."""
    folders = [_folder(path) for path in paths]
    are_groups = len(set(folders)) > 1 and all(may_group(_without_take(folder)) for folder in folders)
    return folders if are_groups else None


def _without_takes(stems: Sequence[str], is_chosen: bool) -> list[str]:
    """Take off the numbers that count recordings, and leave those that tell classes apart."""
    names = [_unmarked(stem) for stem in stems]
    if len(set(names)) == 1 < len(set(stems)):
        return list(stems)
    if all(name != stem for name, stem in zip(names, stems, strict=True)):
        return names
    bases = [_without_take(name) for name in names]
    takes = defaultdict(set)
    for name, base in zip(names, bases, strict=True):
        takes[base].add(found["take"] if (found := _take(name)) else "")
    if len(takes) == 1:
        return names
    every = set().union(*takes.values())
    if all(len(numbers) == 1 for numbers in takes.values()):  # but the 2 of co2 and no2 is no take
        is_set_off = all(re.search(r"[ _.#-]\d+$|\D0\d+$|\D1$", name) for name in names)
        return bases if len(every) == 1 and is_set_off else names
    is_padded = any(len(number) > 1 and number[0] == "0" for number in every)
    all_count = _counts(every) or all(map(_counts, takes.values()))
    if all_count and (is_padded or {""} not in takes.values()):
        return bases
    if is_chosen:
        return names
    base = max(takes, key=lambda base: len(takes[base]))
    rivals = [name for name, own in zip(names, bases, strict=True) if own == base]
    raise InputError(
        f"{listed(rivals)} could be recordings of one class, or a class each. For one class, give each "
        f'class a folder. For a class each, pass `label="{FILE_NAME}"`.'
    )


def _counts(takes: Collection[str]) -> bool:
    """Tell 1, 2, 4 from settings such as 25, 50, 100."""
    numbers = [int(take) for take in takes if take]
    return not numbers or max(numbers) - min(numbers) < 2 * len(numbers)


def _take(name: str) -> re.Match[str] | None:
    return _NUMBERED.fullmatch(name) or _NUMBER_FIRST.fullmatch(name)


def _unmarked(stem: str) -> str:
    return found[1] if (found := _MARKED_TAKE.fullmatch(stem)) else stem


def _without_take(stem: str) -> str:
    return found["name"] if (found := _take(_unmarked(stem))) else _unmarked(stem)


def _is_split(folder: str) -> bool:
    """Tell a folder that holds every class, for one person, day or part of the data."""
    word = re.sub(r"[\W\d_]+", "", folder)
    return bool(_SPLIT_FOLDER.fullmatch(word)) or may_group(word)


def _stem(path: Path) -> str:
    return tidy(path.with_suffix("").stem if path.suffix.lower() == ".gz" else path.stem)


def _folder(path: Path) -> str:
    return tidy(path.absolute().parent.name)
