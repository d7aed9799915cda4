"""The smallest models that meet each known fault of LLVM for AVR, unless their Rust steers round it."""

import re

import pytest

from tests.campaign import trial_of
from tests.support.models import floats
from tests.support.tools import oldest_rustc
from tests.support.trials import Trial, faults
from treegen.chips import Target
from treegen.model import Feature, Leaf, Model, Threshold, Tree
from treegen.targets import Options
from treegen.verification import check

BYTES = tuple(Feature(name, "uint8") for name in "abc")


def faults_on_avr(model):
    trial = Trial("reduced", model)
    return faults([(trial, trial.code("rust", Options("avr")))], Target("avr", oldest_rustc()), most_rows=200)


def stump(feature, limit, below, above):
    return Tree((Threshold(feature, limit, False), Leaf(below), Leaf(above)))


def ladder(first, second, third):
    return Tree((Threshold(0, 1, False), Leaf(first), Threshold(1, 1, False), Leaf(second), Leaf(third)))


def test_a_choice_of_sums_with_one_low_half_keeps_its_carry():
    """LLVM adds a constant low half by subtracting its negative, and then takes the borrow for a carry."""
    trees = stump(2, 1, (0.0,), (50.0 * 2**16,)), ladder((0.0,), (700_001.0,), (30_003.0,))
    assert not faults_on_avr(Model(BYTES, trees, (12_345.0,)))


def test_leaves_that_add_amounts_with_one_low_half_keep_their_carry():
    tree = ladder((0.0, 3.0), (12_345.0 + 2**16, 0.0), (12_345.0 + 6 * 2**16, 0.0))
    assert not faults_on_avr(Model(BYTES, (stump(2, 1, (0.0, 0.0), (700_001.0, 3.0)), tree), (0.0, 0.0)))


@pytest.mark.parametrize(
    "byte",
    [Feature("flag", "uint8"), Feature("mode", "category", ("eco", "boost"))],
    ids=["integer", "category"],
)
def test_a_field_declared_63_bytes_in_is_read_whole(byte):
    """Before release 20, LLVM reads a word's high byte from the wrong place if its low byte is there."""
    features = (*floats(15), Feature("rpm", "uint16"), byte, Feature("load", "int16"))
    assert not faults_on_avr(Model(features, (stump(17, 1000, (1.0,), (2.0,)),), (0.0,)))


def test_prepared_readings_are_laid_out_widest_first():
    """So none starts 63 bytes in, however many there are."""
    limits = [(0, 1 + n % 3) for n in range(30)] + [(1, 1 + n / 8) for n in range(160)]
    model = Model(floats(2), tuple(stump(*limit, (0.0,), (1.0,)) for limit in limits), (0.0,))
    text = Trial("busy", model).code("rust", Options("avr")).text
    (fields,) = re.findall(r"#\[repr\(C\)\][^\n]*\nstruct Prepared \{(.*?)\}", text, re.DOTALL)
    widths = [int(bits) for bits in re.findall(r": i(\d+),", fields)]
    assert len(set(widths)) > 1 and widths == sorted(widths, reverse=True)


def test_the_end_of_a_window_keeps_its_count_of_parts(monkeypatch):
    """With measuring and weighing inlined, LLVM 14 reloads that count into one register and reads another."""
    monkeypatch.setattr("treegen.verification.checking._MOST_SIMULATED_ROWS", 150)
    trial = trial_of(1135, True)
    code = trial.code("rust", Options("avr", "speed", "branches"))
    assert check([code], [Target("avr", oldest_rustc())]).passed
