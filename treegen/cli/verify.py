"""`treegen verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from treegen.cli.console import STATUS_STYLES, grid, note, show, show_json, text, working
from treegen.cli.opening import Opened, open_model
from treegen.cli.options import (
    AllowPickleOption,
    ChipsOption,
    DataArgument,
    FileOptions,
    JsonOption,
    LabelOption,
    LanguagesOption,
    LayoutOption,
    ModelArgument,
    OptimizeOption,
    option,
)
from treegen.errors import InputError
from treegen.targets import ChipName, Language

if TYPE_CHECKING:
    from treegen.emit import Code
    from treegen.verification import Report


def verify(
    model: ModelArgument,
    files: FileOptions,
    data: DataArgument = None,
    code: Annotated[
        list[Path] | None,
        option("--code", "PATH", "A generated file or library to check. Default: those beside the model."),
    ] = None,
    chip: ChipsOption = None,
    languages: LanguagesOption = None,
    optimize: OptimizeOption = None,
    layout: LayoutOption = None,
    sanitize: Annotated[
        bool, option("--sanitize", None, "On the host, also catch undefined behaviour.")
    ] = False,
    port: Annotated[str | None, option("--port", "PORT", "Check the flashed board on this port.")] = None,
    label: LabelOption = None,
    allow_pickle: AllowPickleOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compile generated code as it is on disk, run it, and compare its answers with the model's."""
    from treegen import verification
    from treegen.chips import Target
    from treegen.layouts import Options

    if port and (code or chip or languages or optimize or layout or sanitize):
        raise InputError(
            "--port checks what the board already holds. Leave out the options that choose code."
        )
    opened = open_model(model, data, files, label=label, allow_pickle=allow_pickle)
    if port:
        _verify_board(opened, port, as_json)
        return
    named = [
        each
        for path in code or ()
        for each in (verification.library_files(path) if path.is_dir() else [path])
    ]
    paths = named or verification.generated_files(opened.path)
    if paths and (optimize or layout):
        raise InputError(
            f"{paths[0]} is checked as it is. Leave out --optimize and --layout, or build again."
        )
    if not paths and model.is_dir():
        raise InputError(f"{model} holds no generated code. Build it again, or name the model file.")
    if not paths:
        note(f"No generated code lies beside {opened.path}, so this checks code generated afresh.")

    with working("Checking") as progress:
        if paths:
            codes = _read(paths, opened, languages)
            wishes = [(each, chip or ["generic", each.plan.options.chip]) for each in codes]
        else:
            tuned_for: list[ChipName] = chip or ["generic"]
            tunings = [Options(name, optimize or "speed", layout) for name in dict.fromkeys(tuned_for)]
            wishes = [
                (each, [tuning.chip])
                for tuning in tunings
                for each in verification.generate_each(opened.model, tuning, languages, opened.data)
            ]
        jobs = [
            (each, Target(place, sanitize=sanitize))
            for each, names in wishes
            for place in dict.fromkeys(place for name in names for place in verification.targets_for(name))
        ]
        report = verification.check_jobs(jobs, opened.source, opened.data, progress)

    if as_json:
        show_json(report.as_json())
    else:
        _show_report(report)
    is_rust_asked = languages or all(check.language == "rust" for check in report.checks)
    report.require(optional=() if is_rust_asked else ("rust",))


def _show_report(report: "Report") -> None:
    """Print a line a check. What a failed one got wrong is in the error that `Report.require` raises."""
    lines = [
        (check.title, text(check.status, STATUS_STYLES[check.status]), check.detail.partition("\n")[0])
        for check in report.checks
    ]
    show(grid(lines))


def _read(paths: list[Path], opened: Opened, languages: list[Language] | None) -> list["Code"]:
    from treegen.verification import LANGUAGE_TITLES, has_unknown_shortcut, read_code

    codes = [read_code(path, opened.model, opened.data) for path in paths]
    if absent := set(languages or ()) - {code.language for code in codes}:
        raise InputError(f"None of the generated files is in {LANGUAGE_TITLES[min(absent)]}. Build it first.")
    for path, code in zip(paths, codes, strict=True):
        if f"{code.plan.id:08X}" not in code.text.upper().replace("_", ""):
            note(f"{path} lacks the id of {opened.path}, so it may come from another model, or other data.")
    if any(map(has_unknown_shortcut, codes)):
        note("The code has a shortcut. To check that too, pass the data that it was built with.")
    return [code for code in codes if not languages or code.language in languages]


def _verify_board(opened: Opened, port: str, as_json: bool) -> None:
    from treegen.cli.flash import show_run
    from treegen.deploy import verify_port

    with working("Checking the board") as progress:
        run = verify_port(opened.model, port, opened.source, opened.data, progress=progress)
    if as_json:
        show_json(run.as_json())
    else:
        show_run(run)
    run.report.require()
