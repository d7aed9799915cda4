"""One self-contained source file for a model."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from treegen.emit.names import Names, choose_names
from treegen.emit.rendering import environment
from treegen.files import write_files
from treegen.importers import convert
from treegen.layouts import Options, Plan, plan
from treegen.model import Model, Rows
from treegen.targets import LANGUAGES, SUFFIXES, ChipName, Goal, Inputs, Language, LayoutName, require_choice

_TEMPLATES = {"c": "c/model.h.j2", "cpp": "c/model.hpp.j2", "rust": "rust/model.rs.j2"}
_DEFAULTS = Options()


@dataclass(frozen=True)
class Code:
    plan: Plan
    name: str
    language: Language
    names: Names
    filename: str
    text: str


def generate(
    model: Model,
    name: str = "model",
    language: Language = "c",
    options: Options = _DEFAULTS,
    rows: Rows | None = None,
) -> Code:
    return generate_all(model, name, [language], options, rows)[0]


def generate_all(
    model: Model, name: str, languages: Iterable[Language], options: Options, rows: Rows | None = None
) -> list[Code]:
    """Generate in several languages, planning only once for those that can have the same layouts."""
    plans: dict[bool, Plan] = {}
    codes = []
    for language in languages:
        require_choice("language", language, LANGUAGES)
        names = choose_names(model, name, language)
        if (has_tables := options.has_tables(language)) not in plans:
            plans[has_tables] = plan(model, options, rows, language)
        codes.append(_render(plans[has_tables], name, language, names))
    return codes


def _render(chosen: Plan, name: str, language: Language, names: Names) -> Code:
    template = _TEMPLATES[language]
    filename = name + SUFFIXES[language]
    about = {"plan": chosen, "model": chosen.model, "program": chosen.program}
    spelling = {"name": name, "language": language, "names": names, "filename": filename}
    return Code(
        chosen, name, language, names, filename, environment().get_template(template).render(about | spelling)
    )


def export(
    source: Any,
    folder: str | PathLike[str],
    name: str = "model",
    language: Language = "c",
    chip: ChipName = "generic",
    optimize: Goal = "speed",
    data: Any = None,
    *,
    layout: LayoutName | None = None,
    inputs: Inputs | None = None,
) -> Path:
    """Write a fitted estimator, or a Model, as NAME.h, NAME.hpp or NAME.rs, and return the file's path.

    `data` is representative rows. They supply names, input types and which branches are common.
    """
    options = Options(chip, optimize, layout, inputs)
    model = convert(source, data)
    code = generate(model, name, language, options, None if data is None else model.encode(data))
    path = Path(folder) / code.filename
    write_files({path: code.text})
    return path
