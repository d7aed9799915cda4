"""Measuring one program on one chip. A simulator always counts the same, so each result is kept on disk."""

import sys
from dataclasses import dataclass
from functools import cache

import joblib
import numpy as np
from platformdirs import user_cache_path

from treegen import chips
from treegen.chips.compilers import find_compiler
from treegen.chips.rust import find_rustc
from treegen.emit import generate
from treegen.layouts import Options

CACHE = joblib.Memory(user_cache_path("treegen", appauthor=False) / "bench", verbose=0)
LEVELS = ("-Os", "-O2")
TOLERANCE = 1e-5  # of the largest output: loose enough that adding up in float32 is not called wrong


@dataclass(frozen=True)
class Result:
    name: str
    mean: float
    worst: int
    flash: int
    wrong: int


def of_peer(case, export, chip):
    """Measure at each level. A program that does not build for the chip, or fit it, gives no result."""
    targets = [chips.Target(chip, level=level, flags=export.flags) for level in LEVELS]
    try:
        results = [_result(export.name, case, export.source, export.rows, target) for target in targets]
    except chips.ProgramError as error:
        print(f"{export.name} is left out of {case.title} on {chip}. {error}", file=sys.stderr)
        return []
    return [result for result in results if result]


def of_treegen(case, target, options, language="c", with_data=True):
    code = code_for(case, options, language, with_data)
    result = _result(code.plan.layout, case, code, case.model.encode(case.test), target)
    if not result or result.wrong:
        raise SystemExit(f"treegen's {language} for {case.title} is wrong or too large on {target.chip}.")
    return result


def for_speed(case, chip, with_data=True):
    target = chips.Target(chip, level="-Os" if chip == "avr" else "-O2")
    return of_treegen(case, target, Options(chip), with_data=with_data)


def for_size(case, chip):
    return of_treegen(case, chips.Target(chip, level="-Os"), Options(chip, "size"))


def fastest(results):
    return min(results, key=lambda result: result.mean, default=None)


def smallest(results):
    return min(results, key=lambda result: result.flash, default=None)


@cache
def code_for(case, options, language="c", with_data=True):
    if not with_data:
        return generate(case.model, language=language, options=options)
    return generate(case.model, language=language, options=options, rows=case.model.encode(case.train))


@cache
def compiler_version(chip, compiler=None, language="c"):
    if language == "rust":
        return find_rustc(chips.CHIP_FACTS[chip].rust_triple, compiler).version
    return find_compiler(chips.Target(chip, compiler), language).version


def _result(name, case, program, rows, target):
    inputs = program.text, compiler_version(target.chip, target.compiler, program.language)
    measured = _measure(inputs, program, rows, target, case.call)
    if measured is None:
        return None
    return Result(name, measured.mean, measured.worst, measured.flash, _wrong(case, measured.answers))


@CACHE.cache(ignore=["program"])
def _measure(_key, program, rows, target, call):
    try:
        return chips.measure(program, rows, target, call, needs_bound=False)
    except chips.TooLarge:
        return None


def _wrong(case, answers):
    expected = case.expected
    if case.model.is_classifier and not case.probabilities:
        return int((answers.classes != expected).sum())
    # A peer returns its one value as bits, in the place of the class.
    given = answers.classes.astype(np.uint32).view(np.float32) if answers.outputs is None else answers.outputs
    errors = np.abs(given.reshape(expected.shape) - expected).reshape(len(expected), -1).max(axis=1)
    return int((~(errors <= TOLERANCE * np.abs(expected).max())).sum())
