"""From files of raw samples to a stream model, and back to answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.cli import treegen
from tests.support.streams import PITCHES, tones
from treegen import load
from treegen.driver.raw_samples import window_advice
from treegen.tables import read_table

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def takes():
    """A folder for each class, with numbered recordings at 100 Hz."""
    for samples, label, take in zip(*tones(), strict=True):
        Path("takes", label).mkdir(parents=True, exist_ok=True)
        frame = pd.DataFrame(
            {"time_ms": 10 * np.arange(len(samples)), "x": samples[:, 0], "y": samples[:, 1]}
        )
        frame.to_csv(f"takes/{label}/{label}{take}.csv", index=False)
    return "takes"


def test_a_window_in_seconds_gives_a_stream_that_answers_for_each_window_of_each_file(takes):
    facts = treegen("train", takes, "--window", "0.64s", "--hop", "32", "-o", "m.json", "--json").json
    assert [facts["stream"][name] for name in ("window", "hop", "rate")] == [64, 32, 100]
    assert facts["evaluation"]["accuracy"] > 0.95 and load("m.json").classes == tuple(sorted(PITCHES))
    answers = treegen("predict", "m.json", "takes/slow/slow0.csv", "takes/fast/fast1.csv").out.split()
    assert answers == ["slow"] * 11 + ["fast"] * 11
    assert treegen("explain", "m.json", "takes/slow/slow0.csv", "--why", "11").out.startswith("Answer: slow")
    assert not any(
        "missing" in treegen("explain", "m.json", "--format", own).out for own in ("text", "rules")
    )

    Path("short.csv").write_text("x,y\n" + "1,2\n3,4\n" * 5)
    refused = treegen("predict", "m.json", "short.csv")
    assert refused.status == 2 and "has 10 samples" in refused.err


def test_raw_samples_with_no_window_are_pointed_out_with_the_command(takes):
    assert "treegen build takes --window auto" in " ".join(treegen("train", takes).out.split())
    assert "--window" in treegen("train", takes, "--hop", "8").err


@pytest.mark.parametrize("name", ["iris", "wine", "sensors", "diabetes"])
def test_a_table_of_cases_is_not_taken_for_samples(name):
    assert window_advice(read_table(EXAMPLES / f"{name}.csv")) is None


def test_the_report_shows_each_classs_windows_and_the_share_of_the_cpu(takes):
    result = treegen("build", takes, "--window", "64", "--chip", "cortex-m0plus", "--lang", "c", "-o", "out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert result.status == 0 and "% of the CPU" in page and "Computed for each window" in page
    assert page.count('<svg class="trace"') == 3 * len(PITCHES) + 1
