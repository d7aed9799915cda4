"""What a leaf answers, in words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.explain.counts import is_reweighted, real_shares
from treegen.model import Leaf, Model, Tree
from treegen.model.wording import printable


def pick_tree(model: Model, number: int) -> Tree:
    if not 0 <= number < len(model.trees):
        raise InputError(f"The model has no tree {number}. Choose one from 0 to {len(model.trees) - 1}.")
    return model.trees[number]


class Verdict(NamedTuple):
    words: str
    probability: float | None = None
    share: float | None = None
    """Where class weights shift the probability, the class's real share of rows, if that is known."""
    is_reweighted: bool = False


def answer(model: Model, scores: NDArray[np.float64]) -> Verdict:
    """Return the class or value that one row of scores stands for, and its probability if it has one."""
    outputs = model.outputs(scores[None])[0]
    if not model.is_classifier:
        return Verdict(", ".join(f"{value:.6g}" for value in outputs))
    winner = int(model.decide(scores[None])[0])
    if not model.has_probabilities:
        return Verdict(printable(model.classes[winner]))
    return Verdict(printable(model.classes[winner]), float(outputs[winner]), None, is_reweighted(model))


def outcome(model: Model, tree: Tree, leaf: Leaf) -> Verdict:
    """Return a leaf's answer and probability. Where trees are added up, a leaf has only a contribution."""
    answers_alone = len(model.trees) == 1
    # The trees of a forest are averaged, so each could answer for the whole.
    averaged = (
        model.divisor == len(model.trees) and len(leaf.values) == len(model.base) and model.link == "identity"
    )
    if answers_alone or (averaged and not model.uses_cutoff):
        scores = np.array(model.base)
        scaled = np.array(leaf.values) * len(model.trees)
        scores[tree.first_score : tree.first_score + len(scaled)] += scaled
        verdict = answer(model, scores / model.divisor)
        if verdict.probability is None or model.link != "identity" or len(leaf.values) != len(model.classes):
            return verdict
        if (shares := real_shares(model, tree, leaf)) is None:
            return verdict._replace(is_reweighted=True)
        share = float(shares[np.argmax(leaf.values)])
        return verdict._replace(share=share) if verdict.is_reweighted else verdict
    changes = [(score, value) for score, value in enumerate(leaf.values, tree.first_score) if value]
    words = [f"{value / model.divisor:+.4g}{_score_name(model, score)}" for score, value in changes]
    return Verdict(", ".join(words) or "+0")


def with_support(verdict: Verdict, rows: float | None) -> str:
    """Add how many training rows stand behind an answer, where that is known, and how sure it is."""
    words, probability, share, is_reweighted = verdict
    notes = [] if rows is None else [row_count(rows)]
    if probability is not None and probability < 1 and rows != 0:
        sure = f"{min(probability, 0.999):.1%}"
        notes += [] if share is None else [f"{min(share, 0.999):.1%}"]
        notes.append(f"reweighted to {sure}" if is_reweighted else sure)
    return f"{words} ({', '.join(notes)})" if notes else words


def row_count(weight: float) -> str:
    count = f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
    return {"0": "no rows", "1": "1 row"}.get(count, f"{count} rows")


def _score_name(model: Model, score: int) -> str:
    if model.is_classifier:
        return f" for {printable(model.classes[1 if model.uses_cutoff else score])}"
    return f" to output {score}" if len(model.base) > 1 else ""
