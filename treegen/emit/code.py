"""One self-contained source file for a model."""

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
from treegen.targets import LANGUAGES, ChipName, Goal, Inputs, Language, LayoutName, require_choice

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
    require_choice("language", language, LANGUAGES)
    names = choose_names(model, name, language)
    chosen = plan(model, options, rows, language)
    template = _TEMPLATES[language]
    filename = name + Path(template).suffixes[0]
    text = (
        environment()
        .get_template(template)
        .render(
            plan=chosen,
            model=chosen.model,
            program=chosen.program,
            name=name,
            language=language,
            names=names,
            filename=filename,
        )
    )
    return Code(chosen, name, language, names, filename, text)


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
