"""Streams go through the one harness, and each check of them can fail."""

import re
from dataclasses import replace

import numpy as np
import pytest

from tests.support.streams import random_samples, random_stream_model
from treegen import chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.targets import LANGUAGES
from treegen.verification import check, check_jobs, costs_of, make_cases

MODEL = next(
    model
    for model in (random_stream_model(seed, window=32, hop=16, measures=5) for seed in range(99))
    if model.classes and model.stream.patience > 2 and model.stream.named
    if len(set(model.predict(random_samples(model.stream, 500)))) > 1
)
SAMPLES = random_samples(MODEL.stream, 500)


def test_every_language_agrees_on_the_host():
    codes = [generate(MODEL, "m", language) for language in LANGUAGES]
    report = check(codes, [chips.Target(sanitize=True)], data=SAMPLES)
    assert report.passed, report
    assert {own.data_rows for own in report.checks} == {len(MODEL.predict(SAMPLES))}


def test_the_chips_agree(monkeypatch):
    monkeypatch.setattr("treegen.verification.checking._MOST_SIMULATED_ROWS", 400)
    pairs = [("c", "avr"), ("rust", "avr"), ("cpp", "cortex-m0plus"), ("c", "rv32imac")]
    report = check_jobs([(generate(MODEL, "m", language, Options(chip)), chip) for language, chip in pairs])
    assert report.passed, report


DAMAGES = {
    "a feature that no tree reads is one out": (r"(features\.\w+ = )", r"\1 1 ^ ", "push of"),
    "a part is not cleared": (r"stream->now\.\w+ = 0U?;", "", "push"),
    "reset forgets too little": (r"stream->filled = 0U?;", "", "ends at sample"),
    "the block call loses its place": (r"\*samples = next;", "", "push_block of"),
    "the block call stops early": (r"left > 0U", "left > 1U", "push_block of"),
    "the trigger is one out": (r"activity >= ", "activity > ", "push_burst of"),
    "the trigger is too eager": (r"activity >= ", "activity + 1U >= ", "push_burst of"),
    "a limit of resemblance is one out": (r"code <= high", "code < high", "familiar"),
    "the debounce is hasty": (r"debouncer->run == (\d+)U\)\)", r"debouncer->run + 1U >= \1U))", "debounced"),
    "a counter of samples wraps": (
        r"(bool m_push\([^;]*?\{)",
        r"\1 static uint16_t k; if (!stream->count && !stream->filled) {k = 0;} if (!++k) {return 0;}",
        "a long run",
    ),
    "the trees are wrong": (
        r"return m_predict_from_features",
        "return (m_class)!m_predict_from_features",
        "class",
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_code_fails_and_the_cause_is_shown(damage):
    pattern, replacement, shown = DAMAGES[damage]
    code = generate(MODEL, "m")
    text, count = re.subn(pattern, replacement, code.text, count=1)
    (result,) = check([replace(code, text=text)], [chips.Target(level="-O0")]).checks
    assert count and result.mismatch_count, result
    assert shown in result.detail


def test_damaged_rust_fails_on_a_chip(monkeypatch):
    monkeypatch.setattr("treegen.verification.checking._MOST_SIMULATED_ROWS", 400)
    code = generate(MODEL, "m", "rust")
    (result,) = check(
        [replace(code, text=code.text.replace("activity >= ", "activity > "))], ["cortex-m3"]
    ).checks
    assert "push_burst of" in result.detail


def test_ready_cut_windows_are_joined_again_so_that_state_crosses_hops():
    windows = np.array([SAMPLES[start : start + 32] for start in (0, 16, 32, 100, 116, 300)])
    cases = make_cases(MODEL, data=windows)
    assert cases.ends[cases.from_data].tolist() == [32, 48, 64, 32, 48, 32]
    assert check([generate(MODEL)], ["host"], data=windows).passed


def test_a_smaller_sample_is_part_of_a_larger_and_keeps_the_start_of_each_run():
    cases = make_cases(MODEL, data=SAMPLES)
    small, large = cases.sample(150), cases.sample(500)
    assert set(small.numbers) < set(large.numbers) < set(cases.numbers)
    assert {small.runs[run].step.name for run in small.run_of if run >= 0} == {
        "PUSH",
        "PUSH_BLOCK",
        "PUSH_BURST",
    }
    for own in small.stretches[:-1]:
        assert small.ends[own].tolist() == small.runs[small.run_of[own[0]]].ends[: len(own)].tolist()


def test_a_streams_cost_is_all_the_work_between_two_answers():
    code, samples = generate(MODEL, options=Options("avr")), np.tile(SAMPLES[:32], (9, 1))
    (cost,) = costs_of([(code, "avr")], MODEL.encode(samples), data=samples[np.newaxis, :32])
    each_sample = chips.measure(code, samples, "avr")
    hops = each_sample.costs[32:].reshape(-1, 16).sum(axis=1)
    assert cost.mean == pytest.approx(hops.mean(), rel=0.01)
    assert hops.max() <= cost.worst < 2 * hops.max()
    assert cost.ram >= code.plan.stream.size + each_sample.stack
    assert cost.flash == chips.flash_size(code, "avr") > chips.flash_size(code, "avr", "trees")
