"""The tables of docs/benchmarks.md. Each function yields a heading row, then the others."""

from collections import Counter
from statistics import geometric_mean

import peers
import results

from treegen.chips import CHIP_FACTS, Target
from treegen.layouts import Options
from treegen.layouts.parts import UnfitLayoutError
from treegen.targets import LAYOUTS

RACED_CHIPS = ("avr", "cortex-m0plus", "cortex-m4f", "rv32imac")
MODEL_CHIPS = ("cortex-m0plus", "cortex-m4f")

# A language, whether the code is `generic`, the compiler, and its best levels for speed and for size.
_VARIANTS = {
    "C++": ("cpp", False, None, "-O2", "-Os"),
    "`generic` C": ("c", True, None, "-O2", "-Os"),
    "C by Clang": ("c", False, "clang", "-O2", "-Oz"),
    "Rust": ("rust", False, None, "-O3", "-Oz"),
    "`generic` Rust": ("rust", True, None, "-O3", "-Oz"),
}


def race(cases):
    """How many times faster and smaller than the best peer in each case: geometric mean, and range."""
    yield ["Against the best peer", *map(_chip_heading, RACED_CHIPS)]
    ratios = [[ratio for case in cases if (ratio := _against_peers(case, chip))] for chip in RACED_CHIPS]
    for figure in ratios[0][0][1]:
        yield [figure, *(_spread([own[figure] for _, own in column]) for column in ratios)]
    for kind in dict.fromkeys(case.kind for case in cases):
        for figure in ("Speed", "Speed without `data`"):
            columns = ([own[figure] for case, own in column if case.kind == kind] for column in ratios)
            yield [f"{kind}: {figure.lower()}", *map(_spread, columns)]


def _against_peers(case, chip):
    theirs = _peer_results(case, chip)
    if not theirs:
        return None
    fastest, ours = results.fastest(theirs), results.for_speed(case, chip)
    small = results.for_size(case, chip)
    return case, {
        "Speed": fastest.mean / ours.mean,
        "Speed without `data`": fastest.mean / results.for_speed(case, chip, with_data=False).mean,
        "Speed on the slowest row": min(result.worst for result in theirs) / ours.worst,
        "Size, when built for speed": fastest.flash / ours.flash,
        "Size, when built for size": results.smallest(theirs).flash / small.flash,
        "Speed, when built for size": results.smallest(theirs).mean / small.mean,
    }


def mistakes(cases):
    """Count the rows on which each peer's C does not answer as the source library does."""
    yield ["Exporter", "Models", "Models with a wrong answer", "Rows", "Wrong rows"]
    totals = {}
    for case in cases:
        for export in peers.exports(case):
            wrong = max(result.wrong for result in results.of_peer(case, export, "cortex-m4f"))
            counts = Counter(models=1, faulty=int(wrong > 0), rows=len(case.test), wrong=wrong)
            totals.setdefault(export.name, Counter()).update(counts)
    for name, counts in sorted(totals.items()):
        yield [name, *(f"{counts[key]:,}" for key in ("models", "faulty", "rows", "wrong"))]


def speeds(cases, chip):
    """The mean cost of a call, and in brackets the worst seen."""
    yield [_chip_heading(chip), "treegen", "Without `data`", "Plain if/else", "Fastest peer", "Which"]
    for case in cases:
        ours = [results.for_speed(case, chip, with_data) for with_data in (True, False)]
        plain = results.fastest(results.of_peer(case, peers.plain(case), chip))
        peer = results.fastest(_peer_results(case, chip))
        cells = (f"{one.mean:,.0f} ({one.worst:,})" if one else "" for one in (*ours, plain, peer))
        yield [case.title, *cells, peer.name if peer else "none can export it"]


def sizes(cases, chip):
    title = CHIP_FACTS[chip].title
    yield [f"{title}, bytes", "For size", "Layout", "For speed", "Plain if/else", "Smallest peer", "Which"]
    for case in cases:
        small = results.for_size(case, chip)
        plain = results.smallest(results.of_peer(case, peers.plain(case), chip))
        peer = results.smallest(_peer_results(case, chip))
        cells = (f"{one.flash:,}" if one else "" for one in (results.for_speed(case, chip), plain, peer))
        yield [
            case.title,
            f"{small.flash:,}",
            small.name,
            *cells,
            peer.name if peer else "none can export it",
        ]


def languages(cases):
    """Each variant's cost over that of GCC's C for the named chip: time for speed, and flash for size."""
    chips = RACED_CHIPS[1:]
    yield ["Over C", *(f"{CHIP_FACTS[chip].title} {what}" for what in ("time", "flash") for chip in chips)]
    for name, variant in _VARIANTS.items():
        columns = (
            [_over_c(case, chip, goal, *variant) for case in cases]
            for goal in ("speed", "size")
            for chip in chips
        )
        yield [name, *(f"{geometric_mean(column):.2f}" for column in columns)]


def _over_c(case, chip, goal, language, is_generic, compiler, fast_level, small_level):
    is_fast = goal == "speed"
    base = results.of_treegen(case, Target(chip, level="-O2" if is_fast else "-Os"), Options(chip, goal))
    target = Target(chip, compiler, fast_level if is_fast else small_level)
    own = results.of_treegen(case, target, Options("generic" if is_generic else chip, goal), language)
    return own.mean / base.mean if is_fast else own.flash / base.flash


def layouts(cases, chip):
    yield [f"{CHIP_FACTS[chip].title}, bytes / {CHIP_FACTS[chip].unit}", *(f"`{name}`" for name in LAYOUTS)]
    for case in cases:
        found = each_layout(case, chip)
        cells = (f"{one.flash:,} / {one.mean:,.0f}" if (one := found.get(name)) else "" for name in LAYOUTS)
        yield [case.title, *cells]


def each_layout(case, chip):
    """Measure each layout that can hold the model: the two tables as built for size, the others for speed."""
    found = {}
    for layout in LAYOUTS:
        goal, level = ("size", "-Os") if layout in ("table", "packed") else ("speed", "-O2")
        try:
            found[layout] = results.of_treegen(case, Target(chip, level=level), Options(chip, goal, layout))
        except UnfitLayoutError:
            continue
    return found


def _peer_results(case, chip):
    return [result for export in peers.exports(case) for result in results.of_peer(case, export, chip)]


def _chip_heading(chip):
    return f"{CHIP_FACTS[chip].title}, {CHIP_FACTS[chip].unit}"


def _spread(ratios):
    mean, low, high = (_short(ratio) for ratio in (geometric_mean(ratios), min(ratios), max(ratios)))
    return f"**{mean}x** ({low} to {high})"


def _short(ratio):
    return f"{ratio:.{0 if ratio >= 20 else 1 if ratio >= 2 else 2 if ratio >= 0.1 else 3}f}"
