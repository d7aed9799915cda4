"""Measure the search within a budget against training with none. The label comes last.

python benchmarks/budget.py TABLE.csv ... [--flash 1k 2k 4k] [--chip cortex-m0plus] [--cycles N] [--jobs 1]
"""

import argparse
import os
from pathlib import Path

from treegen.budget import Budget, fit_table
from treegen.chips import flash_size
from treegen.emit import generate
from treegen.tables import read_table
from treegen.train import Settings, train

LINE = "{:14} {:>8} {:18} {:>7} {:>9} {:>6}"


def score(evaluation):
    return f"{evaluation.accuracy:.2%}" if evaluation.task == "classification" else f"{evaluation.rmse:.4g}"


def cpu_seconds():
    """Compilers count, and joblib's workers do not, so this is the whole only with one job."""
    return sum(os.times()[:4])


def compare(path, budgets, jobs):
    """Every line of a table is fitted on the same rows, and scored on the same others."""
    table = read_table([path])
    is_log = table.ordered or train(table).evaluation.comparison
    same_rows = {"refit": False, "hold_out": "blocks" if is_log else "shuffle"}
    for budget in budgets:
        start = cpu_seconds()
        fit = fit_table(table, budget, settings=Settings(**same_rows), jobs=jobs)
        seconds = f"{cpu_seconds() - start:.0f}"
        yield budget.flash, fit.model.source, fit.size.flash, score(fit.evaluation), seconds
    for kind in ("tree", "forest", "boosting"):
        trained = train(table, Settings(model=kind, **same_rows))
        code = generate(trained.model, options=budget.options)
        yield "none", f"--model {kind}", flash_size(code, budget.measured_on), score(trained.evaluation), ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--flash", nargs="+", default=["1k", "2k", "4k"])
    parser.add_argument("--chip", default="cortex-m0plus")
    parser.add_argument("--cycles", type=int)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    budgets = [Budget(flash, args.chip, cycles=args.cycles) for flash in args.flash]
    print(LINE.format("table", "budget", "model", "bytes", "held out", "CPU s"))
    for path in args.tables:
        for cells in compare(path, budgets, args.jobs):
            print(LINE.format(path.stem, *cells), flush=True)


if __name__ == "__main__":
    main()
