import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from pixsift.analysis.validation.probe import SHRINKAGE, Probe


@pytest.mark.parametrize("classes", [2, 30])
def test_the_probe_answers_as_scikit_learn_does(classes):
    chance = np.random.default_rng(classes)
    shares = np.arange(3, classes + 3)
    labels = 3 * chance.choice(classes, 1500, p=shares / shares.sum())
    mixing = chance.normal(size=(16, 16))
    features = (
        chance.normal(size=(3 * classes, 16))[labels] + chance.normal(size=(1500, 16)) @ mixing
    )
    training = np.arange(1500) < 1000
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=SHRINKAGE)
    model.fit(features[training], labels[training])
    expected = model.predict(features[~training]) == labels[~training]
    assert 0.1 < expected.mean() < 0.99
    assert Probe(features, labels).right(training, ~training).tolist() == expected.tolist()
