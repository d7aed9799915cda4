"""`treegen build`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from treegen.cli.console import note, show_json, working
from treegen.cli.learning import budget_of, learn
from treegen.cli.opening import is_model, open_model
from treegen.cli.options import (
    BoardOption,
    BudgetOptions,
    CodeOptions,
    ColumnOptions,
    FileOptions,
    JsonOption,
    LanguagesOption,
    SourceOptions,
    TrainingOptions,
    given,
    option,
    refuse,
)
from treegen.cli.output import default_folder, is_among, require_writable, stale_code
from treegen.errors import CheckError, InputError
from treegen.files import write_files
from treegen.targets import LANGUAGES, SUFFIXES, Language

if TYPE_CHECKING:
    from treegen.deploy import Board
    from treegen.report import Build

_PAGE = "report.html"


def build(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="DATA_OR_MODEL", help="A table, one table for each class, or a model file."),
    ],
    columns: ColumnOptions,
    code: CodeOptions,
    limits: BudgetOptions,
    training: TrainingOptions,
    opening: SourceOptions,
    files: FileOptions,
    output: Annotated[Path | None, option("-o --output", "DIR", "Default: STEM_treegen.")] = None,
    languages: LanguagesOption = None,
    board_id: BoardOption = None,
    checks: Annotated[
        Literal["none", "host", "usual", "all"],
        option("--checks", None, "usual: each language on the host, and C on simulated chips."),
    ] = "usual",
    as_json: JsonOption = False,
) -> None:
    """Train or import a model; generate_all, check and measure its code.

    Writes model.json, model.h, model.hpp, model.rs and report.html; with --board, a PlatformIO project too.
    If a check fails, nothing is written.
    """
    with working("Starting"):
        from treegen.emit import generate_all, require_name
        from treegen.report import prove

    require_name(code.name)
    board = _board(board_id, code, languages)
    code = replace(code, chip=board.chip) if board else code
    chosen = _languages(languages, code)
    inputs = [*paths, *(opening.data or ()), *(training.test or ())]
    folder = output or default_folder(paths[0])
    require_writable([folder / _PAGE, *(folder / f"{code.name}{SUFFIXES[each]}" for each in chosen)], inputs)
    saved = folder / f"{code.name}.json"

    if any(map(is_model, paths)):
        asked = [*given(columns), *given(training), *given(limits)]
        refuse(asked, "a model file", but=("label", "test", "flash", "ram", "cycles"))
        budget = budget_of(limits, code, languages)
        facts, source, data = _imported(paths, opening, files, columns.label, training.test)
    else:
        refuse(given(opening), "training")
        require_writable([saved], inputs)
        budget = None  # the search keeps to it
        facts, source, data = learn(paths, files, columns, training, limits, code, languages)
    inputs += facts.inputs
    notes_shown = len(facts.notes)

    with working("Generating") as progress:
        # A search confirmed the size of the code for its own options, with no rows to tune it.
        options, rows = (facts.search.budget.options, None) if facts.search else (code.options(), facts.rows)
        if budget:
            from treegen.budget import options_that_fit

            options, remarks = options_that_fit(facts.model, budget, rows)
            facts, rows = replace(facts, notes=(*facts.notes, *remarks)), None
        # A budget may pick a table, which Rust on AVR cannot have. That Rust was not sized.
        apart = [own for own in chosen if not code.layout and options.layout and not options.has_tables(own)]
        codes = (
            *generate_all(facts.model, code.name, [own for own in chosen if own not in apart], options, rows),
            *generate_all(facts.model, code.name, apart, replace(options, layout=None), rows),
        )
        facts = replace(facts, board=board, codes=codes)
        texts = _texts(facts, saved, inputs)
        facts = prove(facts, source, data, checks, progress)
        _require_sound(facts, as_json)
        progress("Writing")
        facts = _write(facts, texts, folder, source, data)

    note(*facts.notes[notes_shown:])
    if as_json:
        show_json(facts.as_json())
    else:
        from treegen.cli.summary import show_summary

        show_summary(facts)
    if facts.unchecked:
        names = ", ".join(each.filename for each in facts.unchecked)
        hint = "" if checks == "none" else " `treegen doctor` says what to install."
        note(f"Written but unchecked: {names}.{hint}")


def _board(board_id: str | None, code: CodeOptions, languages: Sequence[Language] | None) -> "Board | None":
    if board_id is None:
        return None
    from treegen.deploy import find_board

    board = find_board(board_id)
    if code.chip not in (None, board.chip):
        raise InputError(f"The chip of the {board.name} is {board.chip}, not {code.chip}. Leave out --chip.")
    if set(languages or ()) == {"rust"}:
        raise InputError(
            "A PlatformIO project needs C or C++. Add --lang c, or pass --chip in place of --board."
        )
    return board


def _languages(asked: Sequence[Language] | None, code: CodeOptions) -> list[Language]:
    from treegen.verification import languages_for

    chosen = asked or languages_for(code.options())
    if not asked and "rust" not in chosen:
        note(f"Rust is left out, since on AVR it would keep a {code.layout} in RAM.")
    return [language for language in LANGUAGES if language in chosen]


def _imported(
    paths: Sequence[Path],
    opening: SourceOptions,
    files: FileOptions,
    label: str | None,
    test: list[Path] | None,
) -> tuple["Build", Any, Any]:
    """Open the one model among the paths. Any others are its data."""
    from treegen.report import Build

    path, *more = filter(is_model, paths)
    if more:
        raise InputError(f"{path} and {more[0]} are both models. Build one at a time.")
    data = [*(each for each in paths if each != path), *(opening.data or ())]
    opened = open_model(
        path, data or test, files, label=label, allow_pickle=opening.allow_pickle, voting=opening.voting
    )
    with working("Reading"):
        facts = Build(
            opened.model,
            (opened.path, *data),
            opened.rows,
            notes=opened.notes,
            hard_voting=opened.hard_voting,
        )
        if test:  # `data` is never scored, since the model may have been trained on it
            from treegen.tables import read_for
            from treegen.train import evaluate

            table = read_for(opened.model, test, label=label, dialect=files.dialect())
            if table.label is None:
                raise InputError(f"Found no label in {test[0]}. Name its column with --label.")
            known = table.label.notna()
            scores = evaluate(opened.model, table.features[known], table.label[known], "the test file")
            facts = replace(facts, evaluation=scores)
    return facts, opened.source, opened.data


def _texts(facts: "Build", saved: Path, inputs: Sequence[Path]) -> dict[Path, str]:
    """Settle what will be written, and refuse now whatever would stop that."""
    from treegen.model import dumps

    folder, name = saved.parent, saved.stem
    texts = {saved: dumps(facts.model)} | {folder / code.filename: code.text for code in facts.codes}
    if is_among(saved, inputs) and saved.read_bytes().rstrip() == texts[saved].encode().rstrip():
        del texts[saved]  # building a folder's own model again
    require_writable(texts, inputs)
    if facts.board:
        from treegen.deploy import require_room

        require_room(facts.codes[0], facts.board)
    elif stale_code(folder / "lib" / name / "src", name, facts.model):
        raise InputError(
            f"{folder} is a PlatformIO project, which would keep its old model. "
            "Pass --board again, or choose another -o."
        )
    return texts


def _require_sound(facts: "Build", as_json: bool) -> None:
    from treegen.verification import Report

    options = facts.codes[0].plan.options
    unfit = [check for check in facts.checks if check.too_large and check.target == options.chip]
    try:
        Report(facts.checks).require(optional=LANGUAGES)
        if unfit:
            smaller = "" if options.optimize == "size" else "--optimize size, or "
            raise CheckError(
                f"The model does not fit {options.chip}. {unfit[0].reason} Try {smaller}a --flash budget."
            )
    except CheckError as error:
        if as_json:
            show_json(facts.as_json())
        raise CheckError(f"{error}\n\nNothing was written, and any earlier output is as it was.") from error


def _write(facts: "Build", texts: dict[Path, str], folder: Path, source: Any, data: Any) -> "Build":
    from treegen.importers import saved_models
    from treegen.report import page

    code = facts.codes[0]
    facts = replace(facts, files=(*texts, folder / _PAGE))
    texts = texts | {folder / _PAGE: page(facts)}
    notes: list[str] = []
    if facts.board:
        from treegen.deploy import write_project

        project = write_project(code, facts.board, folder, source, data)
        facts, notes = replace(facts, files=(*facts.files, *project.files)), list(project.notes)
    write_files(texts)
    for path in stale_code(folder, code.name, facts.model):
        path.unlink()
        notes.append(f"Removed {path}, which held an earlier model.")
    if others := [path.name for path in saved_models(folder) if path.stem != code.name]:
        notes.append(f"{folder} also holds {', '.join(others)}. Code under another name was left as it was.")
    return replace(facts, notes=(*facts.notes, *notes))
