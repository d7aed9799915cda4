"""A case's model as other exporters write it, each set up as well as its options allow."""

import math
from dataclasses import dataclass
from functools import cache

import m2cgen
import micromlgen
import numpy as np

from treegen.chips import Source
from treegen.model import Leaf, Threshold

with np.errstate():  # emlearn changes NumPy's error handling as it is imported
    import emlearn

_C_TYPES = {"float32": "float", "int16": "int16_t", "uint8": "uint8_t"}
_BITS_OF = (
    "static inline uint32_t bits_of(float value) "
    "{ union { float f; uint32_t u; } both = {value}; return both.u; }"
)
_NO_DOUBLES = ("-fsingle-precision-constant",)  # or a double literal would bring in software doubles


@dataclass(frozen=True)
class Export:
    name: str
    source: Source
    rows: np.ndarray
    flags: tuple[str, ...] = ()


@cache
def exports(case):
    """List each peer that can export the model. One that can only count votes is not given a soft forest."""
    library = type(case.estimator).__module__.partition(".")[0]
    if library == "treegen":
        return []
    is_soft = case.model.is_classifier and case.kind.startswith("Soft")
    found = [_m2cgen(case)]
    if library == "sklearn":
        # emlearn's node table holds only int16 limits.
        methods = ("inline", "loadable") if case.test.dtype == np.int16 else ("inline",)
        found += [_emlearn(case, method, is_soft) for method in methods]
    # micromlgen's XGBoost port keeps one score a class, which neither two classes nor a regressor has.
    if not is_soft and (library == "sklearn" or len(case.model.classes) > 2):
        found.append(_micromlgen(case))
    return found


def _emlearn(case, method, is_soft):
    c_type, width = _C_TYPES[case.test.dtype.name], case.test.shape[1]
    converted = emlearn.convert(case.estimator, method=method, dtype=c_type, leaf_bits=8 if is_soft else None)
    if case.probabilities:
        body = f"return peer_predict_proba(row, {width}, outputs, {len(case.model.classes)});"
    else:
        body = _giving(case, f"peer_predict(row, {width})")
    source = _source(case, converted.save(name="peer"), body)
    return Export(f"emlearn {method}", source, case.test, (f"-I{emlearn.includedir}",))


def _micromlgen(case):
    text = micromlgen.port(case.estimator, classname="Peer").replace("#include <cstdarg>", "")  # not on AVR
    body = _giving(case, "Eloquent::ML::Port::Peer().predict((float *)row)")
    return Export("micromlgen", _source(case, text, body, "cpp"), case.test.astype(np.float32), _NO_DOUBLES)


def _m2cgen(case):
    text = m2cgen.export_to_c(case.estimator).replace("double", "float").replace("exp(", "expf(")
    count = len(case.model.classes)
    if case.probabilities:
        body = "score((float *)row, outputs); return 0;"
    elif count:
        body = f"float scores[{count}]; score((float *)row, scores); {_best_of(count)}"
    else:
        body = _giving(case, "score((float *)row)")
    return Export("m2cgen", _source(case, text, body), case.test.astype(np.float32), _NO_DOUBLES)


@cache
def plain(case):
    """Write what a short script would: nested ifs or switches, float sums, and no thought for NaN."""
    model, count = case.model, len(case.model.base)
    dtype = "uint8" if model.features[0].is_category else case.test.dtype.name
    lines = [f"const {_C_TYPES[dtype]} *x = row;"]
    if len(model.trees) == 1:
        lines += _plain_tree(model, model.trees[0], _plain_answer)
    else:
        lines.append(f"float scores[] = {{{', '.join(map(_literal, model.base))}}};")
        for tree in model.trees:
            lines += _plain_tree(model, tree, _plain_additions)
        mean = f"scores[{{}}] / {_literal(model.divisor)}"
        if case.probabilities:
            lines += [*(f"outputs[{i}] = {mean.format(i)};" for i in range(count)), "return 0;"]
        elif model.uses_cutoff:
            lines.append(f"return {mean.format(0)} > {_literal(model.cutoff)};")
        else:
            lines.append(_best_of(count) if model.is_classifier else _giving(case, mean.format(0)))
    return Export("plain if/else", _source(case, "", "\n".join(lines)), model.encode(case.test).astype(dtype))


def _plain_tree(model, tree, at_leaf):
    pending = [0]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
            continue
        node, children = tree.nodes[item], tree.children[item]
        if isinstance(node, Leaf):
            yield at_leaf(model, tree, node)
        elif isinstance(node, Threshold):
            is_float = model.features[node.feature].type == "float32"
            limit = _literal(node.limit) if is_float else math.floor(node.limit)
            yield f"if (x[{node.feature}] <= {limit}) {{"
            pending += ["}", children[1], "} else {", children[0]]
        else:
            yield f"switch (x[{node.feature}]) {{"
            pending.append("}")
            for way, child in enumerate(children):
                labels = [f"case {c}:" if c else "default:" for c, to in enumerate(node.routes) if to == way]
                pending += ["break;", child, " ".join(labels)]


def _plain_answer(model, _tree, leaf):
    if model.is_classifier:
        return f"return {np.argmax(leaf.values)};"
    return f"return bits_of({_literal(leaf.values[0])});"


def _plain_additions(_model, tree, leaf):
    amounts = enumerate(leaf.values, tree.first_score)
    return " ".join(f"scores[{score}] += {_literal(amount)};" for score, amount in amounts if amount)


def _literal(number):
    return f"{float(number).hex()}f"


def _best_of(count):
    search = f"for (int i = 1; i < {count}; i++) if (scores[i] > scores[best]) best = i;"
    return f"int best = 0; {search} return best;"


def _giving(case, answer):
    return f"return {answer};" if case.model.is_classifier else f"return bits_of({answer});"


def _source(case, text, body, language="c"):
    linkage = 'extern "C" ' if language == "cpp" else ""
    whole = f"""#include <stdint.h>
{text}
{_BITS_OF}
{linkage}uint32_t treegen_harness_predict(const void *row, float *outputs) {{ {body} }}
"""
    return Source(whole, language, len(case.model.classes) if case.probabilities else 0)
