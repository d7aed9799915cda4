"""Measure treegen beside other exporters, and print the tables of docs/benchmarks.md.

With no file, it measures one model of each kind on bundled tables. Given CSV files (a header, numeric
features, the label last), it races a tree and two forests on each against the best peer.
"""

import argparse
from importlib.metadata import version
from pathlib import Path

import cases
import host
import plot
import results
import tables

from treegen.errors import CheckError

PARTS = ("speed", "size", "mistakes", "layouts", "languages", "host")
SMALL_CHIP = "cortex-m0plus"


def show(rows):
    for number, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
    print()


def show_versions():
    packages = ("treegen", "emlearn", "micromlgen", "m2cgen", "scikit-learn")
    print(", ".join(f"{name} {version(name)}" for name in packages))
    print(*map(results.compiler_version, tables.RACED_CHIPS), sep="\n", end="\n\n")


def race(paths):
    fitted = [case for path in paths for case in cases.from_csv(path)]
    show(tables.race(fitted))
    show(tables.mistakes(fitted))


def survey(parts, plot_path):
    fitted = cases.bundled()

    def some(*names):
        return [fitted[name] for name in names]

    if "speed" in parts:
        for chip in tables.MODEL_CHIPS:
            show(tables.speeds(fitted.values(), chip))
    if "size" in parts:
        show(tables.sizes(fitted.values(), SMALL_CHIP))
    if "mistakes" in parts:
        show(tables.mistakes(fitted.values()))
    if "layouts" in parts:
        show(tables.layouts(some("tree", "id3", "forest", "boosted values"), SMALL_CHIP))
    if "languages" in parts:
        print(results.compiler_version(SMALL_CHIP, "clang"))
        print(results.compiler_version(SMALL_CHIP, language="rust"), end="\n\n")
        show(tables.languages(some("tree", "integer tree", "forest")))
    if "host" in parts:
        show(host.timings(some("tree", "integer tree", "forest", "large forest")))
    if plot_path:
        plot.draw(some("tree", "forest", "boosted values"), SMALL_CHIP, plot_path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="CSV")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="tables to print, with no CSV"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="PNG", help="also draw flash against cycles, with no CSV"
    )
    parser.add_argument("--fresh", action="store_true", help="forget the results kept from earlier runs")
    arguments = parser.parse_args()
    if arguments.fresh:
        results.CACHE.clear(warn=False)
    try:
        show_versions()
        if arguments.paths:
            race(arguments.paths)
        else:
            survey(arguments.only, arguments.plot)
    except (CheckError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
