"""`treegen doctor`."""

from treegen.cli.console import grid, show, show_json, text
from treegen.cli.options import JsonOption


def doctor(as_json: JsonOption = False) -> None:
    """List the compilers and simulators that were found, and how to install the others."""
    from treegen.chips import survey
    from treegen.deploy import platformio

    findings = survey(("boards", "PlatformIO", lambda: " ".join(platformio.command())))
    if as_json:
        show_json({"tools": findings})
        return
    # One line serves all the purposes that a target meets with the same tool.
    purposes: dict[tuple[str, str | None], list[str]] = {}
    for finding in findings:
        purposes.setdefault((finding.target, finding.found), []).append(finding.purpose)
    lines = [
        (target, ", ".join(uses), found or text("missing", "yellow"))
        for (target, found), uses in purposes.items()
    ]
    show(grid(lines, ("target", "for", "found")), "")
    commands = dict.fromkeys(finding.install for finding in findings if not finding.found)
    show(
        "To install what is missing:" if commands else "Nothing is missing.",
        *(f"  {each}" for each in commands),
    )
