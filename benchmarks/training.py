"""Measure the ID3 trainer. Times are CPU seconds.

python benchmarks/training.py accuracy TABLE.csv ... [--repeats 3] [--cuts middle]
python benchmarks/training.py speed [--rows 100000]
python benchmarks/training.py memory [--rows 1000000] [--kind text]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from treegen.model import Threshold
from treegen.model.floats import bits
from treegen.tables import read_table
from treegen.train import ID3Classifier, hold_out

COLUMNS = 20
KINDS = ("floats", "levels", "text")


def accuracy(paths, repeats, cuts):
    """Run stratified 10-fold cross-validation, and size the tree grown on all rows. The label comes last."""
    print(f"{'table':20} {'accuracy %':>10} {'leaves':>7} {'limits':>7} {'in 16 bits':>10}")
    results = []
    for path in paths:
        table = read_table([path])
        x, y = table.features, table.label
        tree = ID3Classifier(cuts=cuts, keep="all")
        right = sum(
            (
                tree.fit(x.iloc[fold.fit], y.iloc[fold.fit]).predict(x.iloc[fold.test]) == y.iloc[fold.test]
            ).sum()
            for seed in range(repeats)
            for fold in hold_out(y, how="folds", seed=seed).folds
        )
        model = tree.fit(x, y).model_
        limits = [split.limit for split in model.trees[0].splits if isinstance(split, Threshold)]
        short = sum(bits(limit) % 2**16 == 0 for limit in limits)
        results.append((100 * right / len(y) / repeats, model.leaf_count, len(limits), short))
        print("{:20} {:10.2f} {:7} {:7} {:10}".format(path.stem, *results[-1]), flush=True)
    scores, *counts = zip(*results, strict=True)
    print("{:20} {:10.2f} {:7} {:7} {:10}".format("mean, and totals", np.mean(scores), *map(sum, counts)))


def synthetic(kind, rows):
    """Return a table, the same as a matrix of numbers, and labels of which 5% are random."""
    x, y = make_classification(rows, COLUMNS, n_informative=10, n_classes=3, flip_y=0.05, random_state=0)
    if kind == "floats":
        return x, x, y
    levels = np.digitize(x / x.std(axis=0), [-0.85, -0.25, 0.25, 0.85]).astype(np.float32)
    if kind == "levels":
        return levels, levels, y
    words = np.array(["lowest", "low", "middle", "high", "highest"], dtype=object)
    return pd.DataFrame({f"c{i}": words[levels[:, i].astype(int)] for i in range(COLUMNS)}), levels, y


def best_time(estimator, x, y, tries=3):
    times = []
    for _ in range(tries):
        start = time.process_time()
        estimator.fit(x, y)
        times.append(time.process_time() - start)
    return min(times)


def speed(rows):
    """scikit-learn is handed text already encoded, and that is not counted. Our time includes it."""
    print(f"{'columns':8} {'scikit-learn':>12} {'textbook':>9} {'speed-up':>9} {'defaults':>9}")
    for kind in KINDS:
        table, matrix, y = synthetic(kind, rows)
        theirs = best_time(DecisionTreeClassifier(criterion="entropy"), matrix, y)
        ours = best_time(ID3Classifier("gain", prune=False), table, y)
        defaults = best_time(ID3Classifier(), table, y)
        print(f"{kind:8} {theirs:12.2f} {ours:9.2f} {theirs / ours:8.1f}x {defaults:9.2f}", flush=True)


def memory(rows, kind):
    """The peak is that of the whole process, with the libraries and the table."""
    import resource  # not on Windows

    table, _, y = synthetic(kind, rows)
    for name, tree in (("textbook", ID3Classifier("gain", prune=False)), ("defaults", ID3Classifier())):
        seconds = best_time(tree, table, y, tries=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"{name}: {seconds:.1f} s, {tree.get_n_leaves():,} leaves, peak so far {peak / 1e9:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (accuracy, speed, memory)}
    for run, command in parsers.items():
        command.set_defaults(run=run)
    parsers[accuracy].add_argument("paths", nargs="+", type=Path)
    parsers[accuracy].add_argument("--repeats", type=int, default=1)
    parsers[accuracy].add_argument("--cuts", choices=["cheap", "middle"], default="cheap")
    parsers[speed].add_argument("--rows", type=int, default=100_000)
    parsers[memory].add_argument("--rows", type=int, default=1_000_000)
    parsers[memory].add_argument("--kind", choices=KINDS, default="floats")
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
