"""What is done once for a window: joining its parts into codes, scoring those, and checking them."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.parts import Array, narrowest
from treegen.layouts.stream.arithmetic import clipped, is_within, logarithm
from treegen.layouts.stream.state import State, totals_of
from treegen.loops import ArrayOf, Builder, Expr, Function, constant, maximum, minimum, select, table
from treegen.model import Measure
from treegen.model.measures import LOGARITHMIC, SATURATING
from treegen.model.stream import EVEN
from treegen.targets import Options

_LARGEST_LOGARITHM = 2**19 - 1
_MOST_ROWS_SPELT_OUT = 2


class Constants:
    """Matrices with a row for each class: as tables and a loop or, where that is no smaller, spelt out."""

    def __init__(self, options: Options) -> None:
        self._options, self.arrays = options, list[Array]()

    def rows(
        self, f: Builder, **matrices: tuple[str, Any]
    ) -> Iterator[tuple[Expr, Callable[[str, int], Expr]]]:
        """Give each row's number, and a way to read it. Each matrix comes after its purpose."""
        values: dict[str, NDArray[Any]] = {name: np.array(own) for name, (_, own) in matrices.items()}
        count = len(next(iter(values.values())))
        if count <= _MOST_ROWS_SPELT_OUT or self._options.layout in ("branches", "plain"):
            for row in range(count):
                yield constant(row, "uint8"), partial(_constant_in, values, row)
            return
        tables = {}
        for name, own in values.items():
            type = narrowest(int(own.min()), int(own.max()))
            flat = own.ravel().astype(type)
            self.arrays.append(
                Array.for_chip(self._options.chip, name, matrices[name][0], flat, own.shape[1])
            )
            tables[name] = table(name, type, own.size)
        with f.count("row", count, "uint32") as number:
            yield (
                number,
                lambda name, column: tables[name][number * values[name].shape[1] + column].to("int32"),
            )


def _constant_in(matrices: Mapping[str, NDArray[Any]], row: int, name: str, column: int) -> Expr:
    return constant(int(matrices[name][row, column]), "int32")


def measure_window(state: State) -> Function:
    f = Builder("measure_window", "Joins the parts of a window, and gives each measure its code.")
    stream = f.parameter("stream", state.struct)
    lengths = state.stream.parts
    parts = [*(stream["earlier"][place] for place in range(len(lengths) - 1)), stream["now"]]
    extremes: dict[Measure, Expr] = {}
    read = {
        total for own in state.stream.measures if not own.kind.endswith("time") for total in totals_of(own)
    }

    def kept(total: Measure) -> list[Expr]:
        """A short last part may have no value of a high octave."""
        return [
            part[state.field(total)]
            for part, length in zip(parts, lengths, strict=True)
            if length >> total.octave
        ]

    for total in state.totals:
        if total.kind in ("minimum", "maximum", "peak change", "peak band"):
            later = kept(total)[1:]
            times = [own for own in state.totals if own.kind.endswith("time") and totals_of(own)[0] == total]
            for own in (total, *times):
                extremes[own] = f.var(state.field(own), kept(own)[0].to("int32")) if later else kept(own)[0]
            for number, value in enumerate(later, start=1):
                with f.when(value < extremes[total] if total.kind == "minimum" else value > extremes[total]):
                    if number < len(later) or total in read:
                        f.set(extremes[total], value)
                    for own in times:
                        f.set(extremes[own], kept(own)[number].to("int32") + number * own.terms(lengths[0]))

    for place, measure in enumerate(state.stream.measures):
        totals = totals_of(measure)
        if measure.kind == "range":
            value = extremes[totals[1]].to("int32") - extremes[totals[0]]
        elif measure.kind == "value":
            value = kept(measure)[measure.at // measure.terms(lengths[0])]
        elif totals[-1] in extremes:
            value = extremes[totals[-1]]
        else:
            value = reduce(add, (own.to("int32") for own in kept(measure)))
        if measure.kind not in LOGARITHMIC:
            code = clipped((value.to("int32") - measure.low) >> measure.shift)
        elif measure.ceiling(lengths[0]) >> measure.shift > 2**16 and measure.kind in SATURATING:
            code = logarithm(
                minimum(f.let(state.field(measure), value >> measure.shift), _LARGEST_LOGARITHM).to("uint32")
            )
        else:
            code = logarithm((value.to("int32") >> measure.shift).to("uint32"))
        f.set(stream["features"][f"#{place}"], code)
    return f.finish()


def score_window(state: State, constants: Constants) -> list[Function]:
    """Return the function that fills in the linear scores, after any that it calls."""
    if not (linear := state.stream.discriminants):
        return []
    count, width, dots = len(linear.weights), len(state.stream.measures), []
    matrices = {
        "weights": ("For each linear score, the weight of each measure.", linear.weights),
        "biases": ("Where each linear score starts.", [[bias] for bias in linear.biases]),
    }
    purpose = "Weighs the codes." + " A score becomes its class's lead over the best of the others." * (
        count > 1
    )
    f = Builder("weigh_codes", purpose)
    features = f.parameter("stream", state.struct)["features"]
    scores = f.array("scores", ArrayOf("int16", count))
    best, second = f.var("best", -(2**15), "int32"), f.var("second", -(2**15), "int32")
    for row, read in constants.rows(f, **matrices):
        # In a function of its own, or compilers would copy every code to the stack before the loop.
        dot = Builder("linear_score" if row.value is None else f"linear_score_{row.value}", returns="int16")
        codes, number = (
            dot.parameter("features", state.features),
            [dot.parameter("row", row.type)] if row.value is None else [],
        )
        total = dot.var("total", read("biases", 0))
        for place in range(width):
            weight, code = read("weights", place), codes[f"#{place}"]
            dot.set(total, total - -weight * code if (weight.value or 0) < 0 else total + weight * code)
        dot.return_((total >> linear.shift).to("int16"))
        dots.append(dot.finish())
        score = f.let("score" if number else f"score_{row.value}", dots[-1](features, *[row] * len(number)))
        f.set(scores[row], score)
        with f.when((score > second) & constant(count > 1, "bool")):
            f.set(second, minimum(score, best))
            f.set(best, maximum(best, score))
    if count == 1:
        f.set(features[f"#{width}"], clipped(scores[0]))
        return [*dots, f.finish()]

    with f.count("row", count, "uint32") as row:
        score = f.let("score", scores[row].to("int32"))
        f.set(scores[row], clipped(score - select(score.eq(best), second, best) + EVEN))
    for place in range(count):
        f.set(features[f"#{width + place}"], scores[place].to("uint8"))
    return [*dots, f.finish()]


def resemblance(state: State, constants: Constants) -> list[Function]:
    if not (boxes := state.stream.familiar):
        return []
    f = Builder("is_familiar", returns="bool")
    features = f.parameter("stream", state.struct)["features"]
    ends = {
        name: (
            f"For each class, the {name[:-1]}est code of each measure that is like its training windows.",
            own,
        )
        for name, own in zip(("lows", "highs"), np.array(boxes).transpose(2, 0, 1), strict=True)
    }
    for row, read in constants.rows(f, **ends):
        is_like = f.var("is_like" if row.value is None else f"is_like_{row.value}", True)
        for place in range(len(state.stream.measures)):
            low, high = (read(name, place).to("uint8") for name in ends)
            f.set(is_like, is_like & is_within(features[f"#{place}"], low, high))
        with f.when(is_like):
            f.return_(True)
    f.return_(False)
    return [f.finish()]
