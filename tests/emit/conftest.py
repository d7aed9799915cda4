import pytest

from tests.support.models import KINDS, random_model, with_a_shortcut, with_busy_features
from tests.support.trials import Trial, faults
from treegen.chips import Target
from treegen.layouts import Options

_WITH_SHORTCUTS = ("votes", "forest", "binary forest", "multi-class boosting")


def _small(kind, number):
    """Take the first model that has some splits, and yet few enough for a lookup."""
    seeds = range(100 * number, 100 * number + 100)
    models = (random_model(seed, kind, most_features=4, most_splits=7, most_trees=4) for seed in seeds)
    return next(model for model in models if len(model.used_features) > 1 and 12 < model.node_count < 70)


@pytest.fixture(scope="session")
def trials():
    """One model of each kind, each knowing the bits that plain branches give on the host."""
    models = [
        with_a_shortcut(kind) if kind in _WITH_SHORTCUTS else _small(kind, n) for n, kind in enumerate(KINDS)
    ]
    models.append(with_busy_features())
    made = [Trial(f"m{number}", model) for number, model in enumerate(models)]
    plain = [(trial, trial.code("c", Options(layout="branches"))) for trial in made]
    assert not faults(plain, Target(level="-O0"))
    return made
