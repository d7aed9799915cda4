"""Compare each bound with the slowest input that a search finds. The label comes last.

python benchmarks/bound.py TABLE.csv ... [--chip avr] [--lang c]
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype
from sklearn import ensemble, tree

import treegen
from treegen import chips
from treegen.chips.avr import run_avr
from treegen.chips.bound import upper_bound
from treegen.chips.building import compile_model, firmware
from treegen.chips.emulator import time_emulated
from treegen.chips.running import prepare, with_room
from treegen.emit import generate
from treegen.layouts import Options

KINDS = {
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {"max_leaf_nodes": 128}),
    "forest": (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        {"n_estimators": 10, "max_leaf_nodes": 48},
    ),
    "boosting": (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {"max_iter": 15, "max_depth": 4},
    ),
}
GENERATIONS, CHILDREN, PARENTS = 10, 80, 10


def awkward_values(model, index):
    """A close call, a sign and a missing value are what make a comparison slow."""
    limits = np.float32([s.limit for own in model.trees for s in own.splits if s.feature == index] or [0])
    return np.r_[limits, np.nextafter(limits, np.float32("inf")), np.nan, np.inf, -np.inf, -1, -0.0]


def rows_beside_limits(tree, start):
    """For each node, a row that only just passes each split on the way there."""
    rows = np.tile(start, (len(tree.nodes), 1))
    for position, children in enumerate(tree.children):
        for side, child in enumerate(children):
            split, rows[child] = tree.nodes[position], rows[position]
            rows[child, split.feature] = np.nextafter(
                np.float32(split.limit), np.inf if side else split.limit
            )
    return rows


def slowest(model, rows, costs_of):
    """Breed from the slowest rows, by giving a few of their features awkward values."""
    random = np.random.default_rng(0)
    values = [awkward_values(model, index) for index in range(rows.shape[1])]
    close = np.vstack([rows_beside_limits(own, rows[0]) for own in model.trees[:3]])
    rows = np.vstack([random.permutation(rows)[:CHILDREN], random.permutation(close)[: 2 * CHILDREN]])
    costs = costs_of(rows)
    for generation in range(GENERATIONS):
        best = np.argsort(costs)[-PARENTS:]
        awkward = np.column_stack([random.choice(own, CHILDREN) for own in values])
        changes = random.random(awkward.shape) < max(0.6**generation, 1.5 / len(values))
        children = np.where(changes, awkward, rows[random.choice(best, CHILDREN)])
        rows, costs = np.vstack([rows[best], children]), np.r_[costs[best], costs_of(children)]
    return int(costs.max())


def compare(code, rows, chip):
    def attempt(target, folder):
        spec = chips.adapter(code, "predict")
        image = firmware(compile_model(code, target, "predict", folder), spec, target, folder)

        def costs_of(rows):
            packed = prepare(code, rows, "predict")[1]
            if chip == "avr":
                return run_avr(image, spec, packed, target, folder).costs
            return time_emulated(image, spec, packed, chip).costs

        start = time.process_time()
        bound = upper_bound(image, target)
        return time.process_time() - start, bound, slowest(code.plan.model, rows, costs_of)

    return with_room(chips.Target(chip), attempt)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--chip", nargs="+", default=chips.SIMULATED)
    parser.add_argument("--lang", default="c")
    asked = parser.parse_args()
    for path, (kind, (classifier, regressor, settings)) in itertools.product(asked.tables, KINDS.items()):
        table = pd.read_csv(path).dropna()[:5000]
        features, label = table.iloc[:, :-1].select_dtypes("number").astype(np.float32), table.iloc[:, -1]
        estimator = (regressor if is_float_dtype(label) else classifier)(random_state=0, **settings)
        model = treegen.convert(estimator.fit(features, label), features)
        rows = model.encode(features)
        for chip, goal in itertools.product(asked.chip, ("speed", "size")):
            code = generate(model, language=asked.lang, options=Options(chip, goal), rows=rows)
            seconds, bound, worst = compare(code, rows, chip)
            build = f"{path.stem:12} {kind:9} {chip:14} {goal:6} {code.plan.layout:9}"
            print(f"{build} {worst:8,} {bound:8,} {bound / worst:5.2f}x {seconds:5.2f} s", flush=True)


if __name__ == "__main__":
    main()
