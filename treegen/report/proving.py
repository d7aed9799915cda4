"""Which checks and measurements a build makes, so that it is thorough and still takes seconds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, Literal

from treegen.chips import HOST, SIMULATED
from treegen.emit import Code
from treegen.report.facts import Build
from treegen.report.narrowing import narrowing
from treegen.verification import check_jobs, costs_of

Extent = Literal["none", "host", "usual", "all"]

_LARGE = 256 * 1024
"""Bytes of flash above which a model is slow to compile, and fits few chips."""
_ROOMY_CHIP = "cortex-m4f"


def prove(
    build: Build,
    source: Any,
    data: Any,
    extent: Extent = "usual",
    progress: Callable[[str], None] | None = None,
) -> Build:
    """Check the build's code against its source, and measure it. A failure is recorded, not raised."""
    if extent == "none":
        return build
    codes = build.codes
    on_chips = [] if extent == "host" else _chip_jobs(codes, extent)
    checks = check_jobs([*product(codes, [HOST]), *on_chips], source, data, progress).checks
    build = replace(build, checks=checks)
    if any(check.status == "failed" for check in checks):
        return build
    too_large = {check.target for check in checks if check.too_large}
    jobs = [
        (code, chip) for code, chip in on_chips if code is codes[0] and chip in set(SIMULATED) - too_large
    ]
    costs = tuple(costs_of(jobs, build.rows, progress))
    build = replace(build, costs=costs)
    if build.rows is None or build.search or codes[0].plan.flash > _LARGE:
        return build
    return replace(build, narrowing=narrowing(codes[0], build.rows, costs, progress))


def _chip_jobs(codes: Sequence[Code], extent: Extent) -> list[tuple[Code, str]]:
    """Rust runs on a chip only on request, since its first build for each may take 20 seconds."""
    chip = codes[0].plan.options.chip
    if extent == "all":
        return list(product(codes, SIMULATED if chip == "generic" else [chip]))
    headers = [code for code in codes if code.language != "rust"]
    if chip != "generic":
        return list(product(headers or codes, [chip]))
    # C and C++ share their function bodies, so one of them speaks for both.
    return list(product(headers[:1], [_ROOMY_CHIP] if codes[0].plan.flash > _LARGE else SIMULATED))
