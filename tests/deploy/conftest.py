from pathlib import Path

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import treegen
from tests.support.boards import offline_platformio

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def platformio_variables(tmp_path_factory):
    with offline_platformio(tmp_path_factory.mktemp("platformio")) as variables:
        yield variables


@pytest.fixture(scope="module", autouse=True)
def offline(platformio_variables):
    """No test here can reach the user's own PlatformIO, its registry, or a board on the user's desk."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in platformio_variables.items():
            patch.setenv(name, value)
        patch.setattr("treegen.deploy.ports.comports", list)
        yield


@pytest.fixture(scope="session")
def iris():
    """A fitted tree, its Model, and the rows that it was fitted on."""
    data = pd.read_csv(EXAMPLES / "iris.csv")
    labels = data.pop(data.columns[-1])
    tree = DecisionTreeClassifier(random_state=0).fit(data, labels)
    return tree, treegen.convert(tree, data), data


@pytest.fixture(scope="session")
def pump():
    """A Model with numbers, missing values and a category, and some of its rows."""
    data = pd.read_csv(EXAMPLES / "sensors.csv").iloc[:, 1:]
    labels = data.pop(data.columns[-1])
    return treegen.ID3Classifier().fit(data, labels).model_, data[:150]
