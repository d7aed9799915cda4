"""Which checks and measurements a build makes, so that it is thorough and still takes seconds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal

from treegen.chips import HOST, SIMULATED
from treegen.emit import Code
from treegen.report.facts import Build
from treegen.report.narrowing import narrowing
from treegen.verification import Progress, check_jobs, costs_of

Extent = Literal["none", "host", "usual", "all"]

_LARGE = 256 * 1024
"""Bytes of flash above which a model is slow to compile, and fits few chips."""
_ROOMY_CHIP = "cortex-m4f"


def prove(
    build: Build,
    source: Any,
    data: Any,
    extent: Extent = "usual",
    progress: Progress | None = None,
) -> Build:
    """Check the build's code against its source, and measure it. A failure is recorded, not raised."""
    if extent == "none":
        return build
    first = build.codes[0]
    on_chips, notes = ([], []) if extent == "host" else _chip_jobs(build.codes, extent)
    report = check_jobs([*product(build.codes, [HOST]), *on_chips], source, data, progress)
    build = replace(build, checks=report.checks, notes=(*build.notes, *notes))
    if report.failed:
        return build
    measurable = set(SIMULATED) - {check.target for check in report.checks if check.too_large}
    jobs = [(code, chip) for code, chip in on_chips if code is first and chip in measurable]
    build = replace(build, costs=tuple(costs_of(jobs, build.rows, progress)))
    if build.rows is None or not build.chief_cost or build.search or first.plan.flash > _LARGE:
        return build
    return replace(build, narrowing=narrowing(first, build.rows, build.chief_cost, progress))


def _chip_jobs(codes: Sequence[Code], extent: Extent) -> tuple[list[tuple[Code, str]], list[str]]:
    """Return what runs on which chip, and a note on anything that the user would expect and will not get.

    Rust runs on a chip only on request, since its first build for each may take 20 seconds.
    """
    plan, headers = codes[0].plan, [code for code in codes if code.language != "rust"]
    if plan.options.chip != "generic":
        return list(product(codes if extent == "all" else headers or codes, [plan.options.chip])), []
    if extent == "all":
        return list(product(codes, SIMULATED)), []
    if not headers:
        return [], ["Rust runs only on the host, unless --chip names a chip or --checks is all."]
    if plan.flash > _LARGE:
        size = f"At an estimated {plan.flash // 1024:,} KB, the model fits no AVR and is slow to compile"
        return [(headers[0], _ROOMY_CHIP)], [f"{size}, so one chip was tried. --checks all tries each."]
    return list(product(headers[:1], SIMULATED)), []  # C and C++ share their function bodies
