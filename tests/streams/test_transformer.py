"""Window features in a scikit-learn pipeline."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import treegen
from tests.support.streams import tones

WINDOWS, LABELS, _ = tones(takes=30, samples=32)
FEATURES = treegen.WindowFeatures(hop=16, channels=["sound", "noise"])


@pytest.mark.parametrize(
    "source",
    [
        make_pipeline(FEATURES, RandomForestClassifier(5, random_state=0)),
        make_pipeline(FEATURES, StandardScaler(), HistGradientBoostingClassifier(max_iter=3)),
        GridSearchCV(make_pipeline(FEATURES, treegen.ID3Classifier()), {"windowfeatures__hop": [16]}, cv=2),
    ],
)
def test_a_pipeline_converts_whole(source):
    source = clone(source).fit(np.array(WINDOWS), LABELS)
    model, recording = treegen.convert(source), np.vstack(tones(seed=1)[0])
    windows = np.array([recording[start : start + 32] for start in range(0, len(recording) - 31, 16)])
    assert [channel.name for channel in model.stream.channels] == ["sound", "noise"]
    np.testing.assert_allclose(model.predict_proba(recording), source.predict_proba(windows), atol=1e-9)


def test_windows_of_different_lengths_are_refused():
    with pytest.raises(treegen.InputError, match="windows of one length"):
        clone(FEATURES).fit([WINDOWS[0], WINDOWS[1][:20]], LABELS[:2])
