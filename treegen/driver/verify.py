"""Checking code against its model: as it is on disk, or as `export` would write it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from treegen.chips import Target
from treegen.driver.arguments import CodeOptions, VerifyOptions
from treegen.driver.generating import generate_code
from treegen.driver.log import Log
from treegen.driver.record import code_beside, code_in_library, holds, read_code
from treegen.driver.sources import Opened, open_model, paths_in
from treegen.emit import BACKENDS, Code
from treegen.errors import InputError
from treegen.importers import differing_without_rows
from treegen.options import given, refuse
from treegen.targets import LANGUAGES, ChipName
from treegen.verification import Report, check_jobs, targets_for

_WITHOUT_ROWS = (
    "This is the code that export writes with no rows, and these move a limit. Export with them as `data`, "
    "and check that file with `code`."
)


def verify(source: Any, data: Any, options: VerifyOptions, log: Log) -> Report:
    """What fails or cannot run is reported. `require_passed` raises it."""
    opened = open_model(source, data, options, log)
    blind = None
    if paths := _code_files(source, opened, options):
        refuse(
            given(options).keys() & {"optimize", "layout", "inputs"}, f"{paths[0]}, which is checked as it is"
        )
        wishes = [
            (code, options.chip or ["generic", code.plan.options.chip])
            for code in _read(paths, opened, options, log)
        ]
    else:
        # Rows are here to test the code, so it must hold for them even if `export` never saw them.
        blind = differing_without_rows(opened.source, opened.data, options.opening.fitted_on)
        exported = replace(opened, model=blind, data=None) if blind else opened
        wishes = [(code, [code.plan.options.chip]) for code in _generate(exported, options, log)]
    jobs = [
        (code, Target(place, sanitize=options.sanitize))
        for code, chips in wishes
        for place in dict.fromkeys(place for chip in chips for place in targets_for(chip))
    ]
    report = check_jobs(jobs, opened.source, opened.data, log.progress)
    return report.advising(_WITHOUT_ROWS) if blind else report


def require_passed(report: Report, options: VerifyOptions) -> Report:
    """Only Rust may go unchecked, and only beside other languages and where it was not asked for by name."""
    headers = [name for name, each in BACKENDS.items() if each.is_header]
    may_skip = not options.lang and any(check.language in headers for check in report.checks)
    return report.require(optional=BACKENDS.keys() - headers if may_skip else ())


def _code_files(source: Any, opened: Opened, options: VerifyOptions) -> list[Path]:
    named = [
        each for path in options.code or () for each in (code_in_library(path) if path.is_dir() else [path])
    ]
    if named or not opened.path:
        return named
    if not (found := code_beside(opened.path)) and paths_in(source)[0].is_dir():
        raise InputError(f"{source} holds no generated code. Build it again, or name the model file.")
    return found


def _read(paths: list[Path], opened: Opened, options: VerifyOptions, log: Log) -> list[Code]:
    codes = []
    for path in paths:
        code, is_known = read_code(path, opened.model, opened.rows, opened.path)
        if not holds(path, opened.model):
            log.note(f"{path} lacks the model's id, so it may come from another model, or other data.")
        elif not is_known:
            log.note("The code may have a shortcut. To check that too, pass the data that it was made with.")
        codes.append(code)
    if absent := set(options.lang or ()) - {code.language for code in codes}:
        raise InputError(f"None of the generated files is in {BACKENDS[min(absent)].title}. Build it first.")
    return [code for code in codes if not options.lang or code.language in options.lang]


def _generate(opened: Opened, options: VerifyOptions, log: Log) -> list[Code]:
    if opened.path:
        log.note(f"No generated code lies beside {opened.path}, so this checks code generated afresh.")
    chips: list[ChipName | None] = [*dict.fromkeys(options.chip or ())] or [None]
    asked = (
        CodeOptions("model", options.lang, chip, options.optimize, options.layout, options.inputs)
        for chip in chips
    )
    return [code for each in asked for code in generate_code(opened, each, LANGUAGES, log)]
