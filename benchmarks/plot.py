"""Flash against time, for each of treegen's layouts and each other exporter."""

import peers
import results
import tables
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from treegen.chips import CHIP_FACTS

_OURS, _THEIRS = "#1764c0", "#555555"
_MARKERS = {
    "emlearn inline": "s",
    "emlearn loadable": "D",
    "micromlgen": "^",
    "m2cgen": "v",
    "plain if/else": "x",
}


def draw(cases, chip, path):
    facts = CHIP_FACTS[chip]
    figure = Figure(figsize=(3.6 * len(cases), 4.4), layout="constrained")
    panels = figure.subplots(1, len(cases), sharey=True)
    for panel, case in zip(panels, cases, strict=True):
        _draw_case(panel, case, chip)
    panels[0].set_ylabel(f"Mean {facts.unit} a call")
    figure.suptitle(f"On a simulated {facts.title}. Lower is faster, and further left is smaller.")
    key = {line.get_label(): line for panel in panels for line in panel.lines}
    figure.legend(key.values(), key, loc="outside lower center", ncols=len(key), frameon=False)
    figure.savefig(path, dpi=110)


def _draw_case(panel, case, chip):
    tuned = (own for name, own in tables.each_layout(case, chip).items() if name != "plain")
    ours = sorted(tuned, key=lambda result: result.flash)
    panel.plot([one.flash for one in ours], [one.mean for one in ours], "o-", color=_OURS, label="treegen")
    for one in ours:
        offset = -5, 3 if one.name == "packed" else -12  # it may lie right beside the table
        panel.annotate(
            one.name, (one.flash, one.mean), offset, textcoords="offset points", color=_OURS, ha="right"
        )
    for export in (*peers.exports(case), peers.plain(case)):
        best = results.fastest(results.of_peer(case, export, chip))
        panel.plot(best.flash, best.mean, _MARKERS[export.name], color=_THEIRS, mfc="none", label=export.name)
    panel.set(title=case.title, xlabel="Bytes of flash", xscale="log", yscale="log")
    panel.margins(x=0.3, y=0.1)
    panel.grid(color="#e8e8e8")
    panel.spines[["top", "right"]].set_visible(False)
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.set_minor_formatter(NullFormatter())
