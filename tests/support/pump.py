"""Small hand-built models with one feature of each kind, whose answers can be worked out by eye."""

from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree, validate

FEATURES = (
    Feature("mode", "category", ("eco", "boost")),  # first, so that the float after it is packed unaligned
    Feature("vibration"),
    Feature("rpm", "int16"),
)
LIMIT = 2.75


def pump_tree(leaves):
    first, second, third, fourth = (Leaf(values, weight=10.0) for values in leaves)
    return Tree(
        (
            Threshold(1, LIMIT, False),
            first,
            Switch(0, (0, 0, 1)),
            second,
            Threshold(2, 900.0, False),
            third,
            fourth,
        )
    )


def classifier():
    tree = pump_tree([(1.0, 0.0, 0.0), (0.25, 0.75, 0.0), (0.0, 0.5, 0.5), (0.0, 0.125, 0.875)])
    return validate(Model(FEATURES, (tree,), (0.0,) * 3, ("healthy", "worn", "failing")))


def regressor(outputs=1):
    tree = pump_tree([tuple(value * (n + 1) for n in range(outputs)) for value in (1.5, -2.0, 40.0, 0.125)])
    return validate(Model(FEATURES, (tree,), (0.0,) * outputs))


def ensemble(link="sigmoid"):
    """Two classes and one score. Without a sigmoid it has a score and no probabilities."""
    trees = (
        pump_tree([(-1.5,), (0.3,), (0.9,), (2.0,)]),
        Tree((Threshold(2, 100.0, False), Leaf((-0.6,)), Leaf((0.2,)))),
    )
    return validate(Model(FEATURES, trees, (0.1,), ("fine", "faulty"), link=link))
