"""From a table or a model to checked and measured code, a report, and a board's project."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from treegen.budget import budget_that_fits
from treegen.deploy import Board, find_board, require_room, write_project
from treegen.driver.arguments import BuildOptions, CodeOptions, SourceOptions
from treegen.driver.checks import check_and_measure
from treegen.driver.earlier import FOLDER_SUFFIX, origin_of, require_same_numbers, require_same_origin, stem
from treegen.driver.generating import generate_code
from treegen.driver.log import Log
from treegen.driver.record import read_record, record_path, stale_code
from treegen.driver.result import Build
from treegen.driver.sources import Opened, is_model, open_model, paths_in, read_rows, renumbered
from treegen.driver.train import budget_of, learn
from treegen.emit import require_name
from treegen.errors import InputError
from treegen.files import is_among, is_replaceable, require_writable, write_files
from treegen.importers import saved_models
from treegen.model import dumps, load
from treegen.options import as_list, given, refuse
from treegen.targets import LANGUAGES
from treegen.train import Evaluation, evaluate

_PAGE = "report.html"


def build(inputs: Any, options: BuildOptions, page: Callable[[Build], str], log: Log) -> Build:
    """Write nothing unless every step succeeds. `page` makes the report."""
    code, board = _target(options)
    paths = [*paths_in(inputs), *paths_in(options.data), *paths_in(options.test)]
    folder = options.output or Path(stem(inputs) + FOLDER_SUFFIX)
    saved = folder / f"{code.name}.json"
    require_same_origin(saved, None if options.output else origin_of(inputs))  # before the wait
    require_writable([folder / _PAGE, record_path(saved)], paths)

    if any(map(is_model, as_list(inputs))):
        result = _import(as_list(inputs), options, code, log)
    else:
        refuse([*given(options.opening), *given(options).keys() & {"data", "voting"}], "training")
        require_writable([saved], paths)
        result = learn(inputs, options, code, log)
    origin = None if options.output else origin_of(inputs, result.model)
    require_same_origin(saved, origin)

    result = replace(result, board=board, codes=tuple(generate_code(result.opened, code, LANGUAGES, log)))
    if not options.settings.classes:
        require_same_numbers(saved, result.model, _own_files(result, saved))
    _require_place(result, saved, [*paths, *result.inputs])
    result = check_and_measure(result, options.checks, code.lang, log)
    return _write(result, saved, origin, page, log)


def _target(options: BuildOptions) -> tuple[CodeOptions, Board | None]:
    code = options.code
    require_name(code.name)
    if options.board is None:
        return code, None
    board = find_board(options.board)
    if code.chip not in (None, board.chip):
        raise InputError(f"The chip of the {board.name} is {board.chip}, not {code.chip}. Leave out `chip`.")
    if set(code.lang or ()) == {"rust"}:
        raise InputError(
            'A PlatformIO project needs C or C++. Add `lang="c"`, or give `chip` and no `board`.'
        )
    return replace(code, chip=board.chip), board


def _import(inputs: Sequence[Any], options: BuildOptions, code: CodeOptions, log: Log) -> Build:
    """Open the one model among the inputs. Any others are its data."""
    given_model, *more = filter(is_model, inputs)
    if more:
        raise InputError(f"{given_model} and {more[0]} are both models. Build one at a time.")
    asked = given(options.columns, options.windows, options.settings, options.limits)
    refuse(asked, "a model that is already trained", but=("label", "classes", "flash", "ram", "cycles"))
    budget = budget_of(options.limits, code)
    others = [each for each in inputs if each is not given_model]
    files = [*paths_in(others), *paths_in(options.data)]
    rows: list[Any] = [files or None, *others, options.data, paths_in(options.test) or None]
    data = next((each for each in rows if each is not None), None)
    reading = SourceOptions(options.opening, options.columns.label, options.files)
    opened = open_model(given_model, data, reading, log, options.voting)
    if options.settings.classes:
        opened = renumbered(opened, options.settings.classes, log)
    if budget:
        budget, notes = budget_that_fits(opened.model, budget, opened.rows)
        opened = replace(opened, model=replace(opened.model, budget=budget))
        log.note(*notes)
    result = Build(opened, (*paths_in(opened.path), *files))
    if options.test is not None:  # `data` is never scored, since the model may have been trained on it
        return replace(result, evaluation=_score(opened, options.test, reading, log))
    return result.with_scores(read_record(opened.path)) if opened.path else result


def _score(opened: Opened, test: Any, reading: SourceOptions, log: Log) -> Evaluation:
    tested = read_rows(opened.model, test, reading, log)
    if tested.labels is None:
        raise InputError("Found no label in the test rows. Name its column with `label`.")
    known = tested.labels.notna().to_numpy()
    return evaluate(opened.model, tested.data[known], tested.labels[known], "the test file")


def _own_files(result: Build, saved: Path) -> dict[Path, str]:
    files = {saved.parent / code.filename: code.text for code in result.codes}
    is_its_own = is_among(saved, result.inputs) and load(saved) == result.model
    return files if is_its_own else {saved: dumps(result.model)} | files


def _require_place(result: Build, saved: Path, inputs: Sequence[Path]) -> None:
    """Refuse now, before the slow checks, whatever would stop the writing."""
    folder, name, files = saved.parent, saved.stem, _own_files(result, saved)
    require_writable(files, inputs)
    for path in stale_code(folder, name, result.model):
        if path.is_symlink() and path not in files:
            raise InputError(f"{path} links to code that would keep the old model. Build its language too.")
    if result.board:
        require_room(result.codes[0], result.board)
    elif stale_code(folder / "lib" / name / "src", name, result.model):
        raise InputError(
            f"{folder} is a PlatformIO project, which would keep its old model. "
            "Pass `board` again, or choose another `output`."
        )


def _write(result: Build, saved: Path, origin: str | None, page: Callable[[Build], str], log: Log) -> Build:
    log.progress("Writing")
    folder, name, files = saved.parent, saved.stem, _own_files(result, saved)
    result = replace(result, files=(*files, folder / _PAGE), notes=tuple(log.notes))
    files |= {folder / _PAGE: page(result), record_path(saved): result.record(origin)}
    stale = [path for path in stale_code(folder, name, result.model) if path not in files]
    remarks = [
        f"Removed {path}, which held an earlier model."
        if is_replaceable(path)
        else f"{path} holds an earlier model. It was edited, so it is left for you to remove."
        for path in stale
    ]
    with log.noting_warnings():
        if result.board:
            project = write_project(
                result.codes[0], result.board, folder, result.opened.source, result.opened.data
            )
            result = replace(result, files=(*result.files, *project.files))
            log.note(*project.notes)
        write_files(files, obsolete=stale)
    log.note(*remarks)
    if others := [path.name for path in saved_models(folder) if path.stem != name]:
        log.note(f"{folder} also holds {', '.join(others)}. Code under another name was left as it was.")
    if result.unchecked:
        hint = " `treegen doctor` says what to install." if result.checks else ""
        log.note(f"Written but unchecked: {', '.join(each.filename for each in result.unchecked)}.{hint}")
    return replace(result, notes=tuple(log.notes))
