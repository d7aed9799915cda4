"""Random models of every shape that the representation allows, and rows to try on them.

Each comes from one seed, so that a failure is reproduced by a single number.
"""

import math

import numpy as np
from hypothesis import strategies

from treegen.layouts import Options, plan
from treegen.model import INTEGER_TYPES, Feature, Leaf, Model, Switch, Threshold, Tree, at_most, validate

KINDS = (
    "tree",
    "regression tree",
    "multi-output tree",
    "votes",
    "weighted votes",
    "forest",
    "binary forest",
    "regression forest",
    "multi-output forest",
    "binary boosting",
    "multi-class boosting",
    "linked regression",
    "anomaly",
)
ODD_LIMITS = (0.0, -0.0, 1e-45, -1e-45, 1e-38, 3.4028235e38, -3.4028235e38, math.inf, -math.inf)
seeds = strategies.integers(0, 2**32 - 1)


def models(kinds=KINDS, **options):
    return strategies.builds(
        lambda seed, kind: random_model(seed, kind, **options), seeds, strategies.sampled_from(kinds)
    )


def random_model(seed, kind=None, *, most_features=6, most_splits=40, most_trees=7):
    rng = np.random.default_rng(seed)
    kind = kind or KINDS[seed % len(KINDS)]
    named = bool(rng.random() < 0.6)
    features = _features(rng, int(rng.integers(1, most_features + 1)), named)
    limits = [_limits(rng, feature) for feature in features]
    one_side = rng.choice([None, None, True, False])
    tree_count = 1 if kind.endswith("tree") else int(rng.integers(2, most_trees + 1))
    width = int(rng.integers(2, 6))

    def trees(values, count=tree_count, scores=1):
        return tuple(
            _tree(
                rng, features, limits, one_side, int(rng.integers(most_splits + 1)), values(), number % scores
            )
            for number in range(count)
        )

    def shares(classes):
        def leaf():
            counts = rng.integers(0, 9, classes) * (rng.random(classes) < 0.5)
            counts[rng.integers(classes)] += rng.integers(1, 200)
            return Leaf(
                tuple((counts / counts.sum()).tolist()), float(counts.sum() * (weighed or rng.random()))
            )

        weighed = rng.random() < 0.7
        return lambda: leaf

    def votes(weighted):
        def for_tree():
            weight = rng.uniform(0.2, 2) if weighted else 1.0
            against = -weight / (width - 1) if weighted else 0.0
            return lambda: Leaf(
                tuple(np.where(np.arange(width) == rng.integers(width), weight, against).tolist()), 1.0
            )

        return for_tree

    def numbers(count=1, scale=1.0):
        is_whole, middle = rng.random() < 0.3, rng.choice([0, 0, 30]) if scale != 1 else 0
        sizes = scale * 10.0 ** rng.integers(-3, 4, count) if count > 1 else scale

        def leaf():
            values = rng.integers(-7, 8, count) / 4 if is_whole else (middle + rng.normal(size=count)) * sizes
            return Leaf(tuple(values.tolist()), float(rng.integers(50)))

        return lambda: leaf

    scale = float(10.0 ** rng.integers(-8, 9))
    many, two, zeros = tuple(f"class {n}" for n in range(width)), (False, True), (0.0,) * width
    start = (float(rng.normal()),)
    match kind:
        case "tree" | "forest":
            parts = {"trees": trees(shares(width)), "base": zeros, "classes": many, "divisor": tree_count}
        case "binary forest":
            parts = {"trees": trees(shares(2)), "base": (0.0, 0.0), "classes": two, "divisor": tree_count}
        case "votes":
            parts = {"trees": trees(votes(False)), "base": zeros, "classes": many, "divisor": tree_count}
        case "weighted votes":
            parts = {"trees": trees(votes(True)), "base": zeros, "classes": many, "link": "softmax"}
        case "regression tree" | "regression forest":
            parts = {"trees": trees(numbers(1, scale)), "base": (0.0,), "divisor": tree_count}
        case "multi-output tree" | "multi-output forest":
            parts = {"trees": trees(numbers(width, scale)), "base": zeros, "divisor": tree_count}
        case "binary boosting":
            link_scale = float(rng.choice([1, 2, 0.07]))
            parts = {
                "trees": trees(numbers()),
                "base": start,
                "classes": two,
                "link": "sigmoid",
                "link_scale": link_scale,
            }
        case "multi-class boosting":
            base, link = tuple(rng.normal(size=width).tolist()), str(rng.choice(["softmax", "sigmoid"]))
            parts = {
                "trees": trees(numbers(), tree_count * width, width),
                "base": base,
                "classes": many,
                "link": link,
            }
        case "linked regression":
            parts = {
                "trees": trees(numbers()),
                "base": start,
                "link": str(rng.choice(["exp", "sigmoid", "signed_square"])),
            }
        case "anomaly":
            parts = {"trees": trees(numbers()), "base": (9.0,), "classes": (-1, 1), "link": "negative_exp"}
            parts |= {"link_scale": -0.1, "cutoff": float(9 + rng.normal())}
    return validate(Model(features, named=named, source=kind, **parts))


def random_rows(model, count=300, seed=0):
    """Rows of ordinary values that gather in a few places, as real readings do."""
    rng = np.random.default_rng(seed)
    columns = []
    for index, feature in enumerate(model.features):
        if feature.is_category:
            columns.append(rng.integers(feature.code_count, size=count))
            continue
        limits = [split.limit for tree in model.trees for split in tree.splits if split.feature == index]
        values = np.clip([*limits, 0, 1], *INTEGER_TYPES.get(feature.type, (-3e38, 3e38)))
        values = np.float32(values) if feature.type == "float32" else np.floor(values)
        columns.append(rng.choice(values, count))
    rows = np.array(columns, dtype=np.float64).T
    rows[count // 4 :] = rows[rng.integers(5, size=count - count // 4)]
    return rows


def _features(rng, count, named):
    integer = str(rng.choice(list(INTEGER_TYPES)))
    if named:
        palette = rng.choice(["float32", "float32", "category", integer, "int16"], rng.integers(1, 5))
    else:
        palette = [
            rng.choice(["float32", "float32", integer, "category"]),
            *["category"] * (rng.random() < 0.3),
        ]
    features = []
    for index in range(count):
        kind, name = str(rng.choice(palette)), f"x{index}"
        if kind == "category":
            features.append(_category(rng, name, is_text=named or integer in ("int32", "uint32")))
        elif kind not in ("int32", "uint32") and rng.random() < 0.15:
            features.append(
                Feature(name, kind, missing=[(0.0, 0.0), (-3.0, 4.0), (99.0, 99.0)][rng.integers(3)])
            )
        else:
            features.append(Feature(name, kind))
    if not named and "uint32" in palette:  # no one type holds it and a code too
        return tuple(Feature(feature.name, "uint32") for feature in features)
    return tuple(features)


def _category(rng, name, is_text):
    count = int(rng.choice([1, 2, 3, 5, 9, 40]))
    missing = (None,) * bool(rng.random() < 0.3 and is_text)
    if is_text or rng.random() < 0.3:
        return Feature(name, "category", (*(f"kind {n}" for n in range(count)), *missing))
    rounding = str(rng.choice(["none", "floor", "truncate"]))
    return Feature(name, "category", tuple(rng.permutation(2 * count)[:count].tolist()), rounding)


def _limits(rng, feature):
    """A feature's limits are few or many, plain or awkward, as different trainers make them."""
    count = int(rng.choice([2, 6, 200]))
    if feature.type in INTEGER_TYPES:
        low, high = INTEGER_TYPES[feature.type]
        ends = [low - 1.0, float(low), high - 1.0, float(high), math.inf]
        middles = rng.integers(max(low, -60), 120, count) + rng.choice([0, 0.5])
        if high > 255 and middles[0] // 1 % 3 == 0:  # limits that need all of the type's bytes
            middles *= 257 if high < 2**16 else 10**7
        return [*middles.tolist(), *(ends if rng.random() < 0.3 else [])]
    values = (rng.normal(size=count) + rng.choice([0, 5])) * 10.0 ** rng.integers(-6, 7)
    match rng.integers(3):
        case 0:
            values = rng.integers(-20, 90, count) / 4
        case 1:  # midway between readings of two decimals
            readings = np.float32(rng.integers(rng.choice([-3000, 1]), 9000, (2, count)) / 100)
            values = readings.astype(np.float64).mean(axis=0)
    return [at_most(value) for value in [*values.tolist(), *(ODD_LIMITS if rng.random() < 0.3 else [])]]


def _tree(rng, features, limits, one_side, splits, make_leaf, first_score):
    def expand(budget):
        if not budget:
            return make_leaf(), []
        index = int(rng.integers(len(features)))
        if features[index].is_category:
            codes = features[index].code_count
            arity = min(codes, int(rng.choice([2, 2, 3, 6])))
            routes = rng.permutation([*range(arity), *rng.integers(arity, size=codes - arity)])
            split = Switch(index, tuple(routes.tolist()))
        else:
            side = bool(rng.random() < 0.5) if one_side is None else one_side
            split = Threshold(index, limits[index][rng.integers(len(limits[index]))], side)
        return split, rng.multinomial(budget - 1, rng.dirichlet(np.ones(split.arity))).tolist()

    return Tree.unfold(splits, expand, first_score)


def with_a_shortcut(kind):
    """Return a small ensemble of this kind for which `random_rows` earn a shortcut tree that may defer."""
    candidates = (random_model(seed, kind, most_splits=8, most_trees=5) for seed in range(200))
    return next(model for model in candidates if plan(model, Options(), random_rows(model)).program.defers)


def with_busy_features(trees=24, splits=4):
    """Return boosting that tests each kind of float so often that it is worth preparing."""
    rng = np.random.default_rng(0)
    features = (
        Feature("level"),
        Feature("tilt"),
        Feature("depth", missing=(-3.0, 4.0)),
        Feature("rpm", "int16"),
    )
    limits = [
        [0.0, 1e-45, math.inf, *map(at_most, rng.uniform(0, 9, 200))],
        [-math.inf, -2.5, -0.0, 0.75, math.inf],
        [-7.0, 1.0, 12.5],
        [100.0],
    ]
    grown = (
        _tree(rng, features, limits, None, splits, lambda: Leaf((rng.normal(),), 1.0), 0)
        for _ in range(trees)
    )
    return validate(Model(features, tuple(grown), (0.0,), source="busy features"))


def balanced_tree(features, depth, leaf_values, seed=0):
    """Return a full tree on float features, every leaf of which can be reached."""
    rng = np.random.default_rng(seed)

    def expand(state):
        level, box = state
        if level == depth:
            return Leaf(tuple(map(float, leaf_values(rng))), 1.0), []
        index = level % features
        low, high = box[index]
        limit = at_most(low + (high - low) * rng.uniform(0.3, 0.7))
        halves = [box | {index: (low, limit)}, box | {index: (limit, high)}]
        return Threshold(index, limit, bool(rng.integers(2))), [(level + 1, half) for half in halves]

    return Tree.unfold((0, dict.fromkeys(range(features), (-100.0, 100.0))), expand)


def floats(count):
    return tuple(Feature(f"x{index}") for index in range(count))


def pump_tree():
    """A hand-sized classifier with a float, an integer and a category."""
    features = (
        Feature("vibration"),
        Feature("rpm", "uint16"),
        Feature("mode", "category", ("eco", "normal", "boost")),
    )
    nodes = (
        Threshold(0, 2.5, False),
        Leaf((0.9, 0.1, 0.0), 60),
        Switch(2, (2, 0, 1, 2)),
        Leaf((0.25, 0.75, 0.0), 12),
        Threshold(1, 1800, False),
        Leaf((0.5, 0.25, 0.25), 8),
        Leaf((0.0, 0.5, 0.5), 4),
        Leaf((0.0, 0.0, 1.0), 16),
    )
    return validate(
        Model(features, (Tree(nodes),), (0.0,) * 3, ("healthy", "worn", "failing"), target="state")
    )
