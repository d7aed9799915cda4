from dataclasses import replace

import pytest

from tests import campaign
from tests.support import trials
from treegen.chips import Target
from treegen.targets import Options


def test_a_slice_of_the_campaign_passes_and_is_counted(capsys):
    assert campaign.main(["--host", "3", "--simulated", "1"]) == 0
    assert "3 on the host, 1 simulated, 0 failed" in capsys.readouterr().out


def test_streams_are_in_it():
    assert campaign.trial_of(4).model.stream
    assert campaign.main(["--first", "103", "--host", "2", "--simulated", "2"]) == 0


def test_the_campaign_names_the_seed_whose_code_is_wrong(capsys, monkeypatch):
    generate = trials.generate

    def damaged(model, name, *rest):
        return generate(replace(model, base=(1e9,)) if name == "seed1" else model, name, *rest)

    monkeypatch.setattr(trials, "generate", damaged)
    assert campaign.main(["--host", "3", "--simulated", "0"]) == 1
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines() if "FAILED" in line] == [
        "seed1.h"
    ]


@pytest.mark.parametrize(
    ("seed", "language"),
    [
        pytest.param(3060, "c", id="a table on an array whose unread feature has a missing range"),
        pytest.param(3244, "rust", id="an amplitude whose kept level is over 16 bits from its centre"),
    ],
)
def test_a_seed_that_once_failed(seed, language):
    trial = campaign.trial_of(seed)
    code = trial.code(language, Options(optimize="size", layout="packed"))
    assert trials.faults([(trial, code)], Target(sanitize=True), None) == []
