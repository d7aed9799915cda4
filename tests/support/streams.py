"""Synthetic recordings, random stream models, and samples that try their edges."""

from dataclasses import replace

import numpy as np

from treegen.model import (
    INTEGER_TYPES,
    Channel,
    Discriminants,
    Leaf,
    Measure,
    Model,
    Stream,
    Threshold,
    Tree,
    Trigger,
    validate,
)
from treegen.model.measures import BANDS, FRAMES, LOGARITHMIC, SATURATING, Kind, Signals
from treegen.model.stream_units import measure_name, stream_features

KINDS = Kind.__args__
PITCHES = {"slow": 0.03, "steady": 0.11, "fast": 0.3}


def tones(takes=4, samples=400, seed=0):
    """Return recordings of two channels, their labels and their groups. The class is the first's pitch."""
    chance, recordings = np.random.default_rng(seed), []
    for _ in range(takes):
        for pitch in PITCHES.values():
            tone = chance.uniform(500, 900) * np.sin(
                2 * np.pi * (pitch * np.arange(samples) + chance.random())
            )
            noise = chance.normal(chance.uniform(-200, 200, 2), 60, (samples, 2))
            recordings.append((noise + np.outer(tone, [1, 0])).astype(np.int16))
    return recordings, [*PITCHES] * takes, np.repeat(np.arange(takes), len(PITCHES))


def small_stream():
    """Return a model that is short enough to read."""
    measures = (
        Measure("band", 0, at=3, frame=8, term_shift=2),
        Measure("change", 0, octave=1),
        Measure("agreement", 0, at=1, low=-128),
        Measure("maximum", 1, octave=1, low=-512, shift=3),
    )
    scores = Discriminants(
        ((-40, 9, 3, 0), (52, -31, 0, 7), (-12, 40, -3, -7)), (4100, -2900, -1200), 5, -16.0, 0.125
    )
    channels, classes = (Channel("ax", unit="mg"), Channel("az", unit="mg")), ("off", "on", "loose")
    stream = Stream(
        channels,
        64,
        32,
        measures,
        scores,
        rate=200,
        familiar=(((20, 140), (9, 150), (96, 160), (0, 255)),),
        patience=3,
    )
    trees = [Tree((Threshold(4 + own, 127.0, False), Leaf((-1.0,)), Leaf((0.0,))), own) for own in range(3)]
    trees.append(Tree((Threshold(3, 200.0, False), Leaf((0.0,)), Leaf((1.5,))), 2))
    features = stream_features(stream, classes)
    return validate(
        Model(
            features,
            tuple(trees),
            (0.0,) * 3,
            classes,
            link="softmax",
            source="boosted ensemble",
            stream=stream,
        )
    )


def random_samples(stream, count, seed=0):
    """Return readings in stretches: noise of any size, full scale, constants, alternation and odd floats."""
    chance, columns = np.random.default_rng(seed), []
    for channel in stream.channels:
        is_float = channel.type == "float32"
        low, high = (-np.inf, np.inf) if is_float else INTEGER_TYPES[channel.type]
        odd = [low, high, 0, *([np.nan, -0.0, 1e-42, 3e38, -3e38] if is_float else [])]
        stretches = []
        while sum(map(len, stretches)) < count:
            length = int(chance.integers(1, 2 * stream.window))
            levels = chance.normal(0, 2 ** chance.uniform(0, 16), length) + channel.offset
            noise = np.clip(np.ldexp(levels, -channel.gain), low, high)
            edges = np.resize(chance.choice(odd, chance.choice([1, 2, 7])), length)
            stretches.append(edges if chance.random() < 0.3 else noise)
        with np.errstate(over="ignore"):
            columns.append(np.concatenate(stretches)[:count].astype(channel.type))
    return np.stack(columns, axis=1, dtype=np.float64)


def random_stream_model(seed, window=None, hop=None, measures=None):
    """Return a model whose trees read every feature, on any kind of channel, window and measure."""
    chance = np.random.default_rng(seed)
    window = window or int(chance.choice([4, 19, 32, 64, 100, 128]))
    hop = hop or int(chance.choice([window, window // 2, window // 4, chance.integers(1, window + 1)]))
    named, count = bool(chance.integers(2)), int(chance.integers(1, 4))
    types = chance.choice(["float32", "int16", *INTEGER_TYPES], count if named else 1).tolist() * count
    channels = tuple(
        _channel(chance, "xyz"[place] if named else f"x{place}", types[place]) for place in range(count)
    )
    stream = Stream(channels, window, hop, named=named, patience=int(chance.integers(1, 5)))
    samples = random_samples(stream, 12 * window, seed)
    signals = Signals(stream.cut(stream.levels(samples)), stream.part)
    drawn = (_measure(chance, stream, signals) for _ in range(measures or chance.integers(1, 14)))
    stream = replace(stream, measures=tuple({measure_name(stream, own): own for own in drawn}.values()))

    classes, width = ("a", "b", "c")[: chance.choice([0, 2, 3])], len(stream.measures)
    if chance.random() < 0.7:
        weights = chance.integers(-128, 128, (len(classes) or 1, width))
        biases = tuple((-100 * weights.sum(axis=1)).tolist())
        scores = Discriminants(
            tuple(map(tuple, weights.tolist())), biases, int(chance.integers(6, 10)), 0.0, 1.0
        )
        stream = replace(stream, discriminants=scores)
    rows = stream.encode(samples)
    rest = tuple(chance.integers(-(2**15), 2**15, count).tolist()) * int(chance.integers(2))
    trigger = Trigger((1, *chance.integers(0, 4, count - 1).tolist()), rest, 1)
    trigger = replace(trigger, threshold=1 + int(np.quantile(trigger.activity(stream.levels(samples)), 0.8)))
    boxes = (
        np.quantile(own[:, :width], [0, 1], axis=0).astype(int).T.tolist() for own in np.array_split(rows, 2)
    )
    stream = replace(stream, trigger=trigger, familiar=tuple(tuple(map(tuple, box)) for box in boxes))

    def leaf():
        return Leaf(tuple(chance.integers(0, 64, len(classes) or 1) / 8 + chance.random() / 64))

    trees = tuple(
        Tree((Threshold(place, float(int(np.median(own))), False), leaf(), leaf()))
        for place, own in enumerate(rows.T)
    )
    trees = tuple(replace(tree, nodes=tuple(map(_plain, tree.nodes))) for tree in trees)
    base, link = (0.0,) * (len(classes) or 1), "softmax" if classes else "identity"
    return validate(Model(stream_features(stream, classes), trees, base, classes, link=link, stream=stream))


def _plain(node):
    return Leaf(tuple(map(float, node.values))) if isinstance(node, Leaf) else node


def _channel(chance, name, type):
    if type == "float32":
        return Channel(
            name, type, int(chance.choice([-100, -3, 0, 12, 100])), int(chance.choice([0, 0, 777, -(2**22)]))
        )
    gain = -int(chance.choice([0, 0, 5] + [20] * type.endswith("32")))
    low, high = (end >> -gain for end in INTEGER_TYPES[type])
    return Channel(name, type, gain, int(chance.choice([0, 0, low, high, (low + high + 1) // 2])))


def _measure(chance, stream, signals):
    while True:
        kind, frame = str(chance.choice([*KINDS, "band"])), int(chance.choice(FRAMES))
        measure = Measure(
            kind,
            int(chance.integers(len(stream.channels))),
            int(chance.choice([0, 0, 1, 2, 4])),
            0,
            frame * (kind in BANDS),
        )
        if measure.terms(stream.part):
            break
    ends = {
        "amplitude": (-(2**15), 2**15),
        **dict.fromkeys(BANDS, (1, frame // 2 + 1)),
        "value": (0, sum(map(measure.terms, stream.parts))),
        "agreement": (0, len(stream.channels)),
        "lead": (0, len(stream.channels)),
    }
    at, term_shift = (
        int(chance.integers(*ends.get(kind, (0, 1)))),
        int(chance.choice([0, 3, 8])) * (kind in (*SATURATING, *BANDS)),
    )
    measure = replace(measure, at=at, term_shift=term_shift)
    if kind in LOGARITHMIC:
        return replace(measure, shift=int(chance.choice([0, 0, 8])))
    low, high = np.quantile(signals.totals(measure), [0.1, 0.9]).astype(int).tolist()
    return replace(measure, low=low, shift=max(0, (high - low).bit_length() - 8))
