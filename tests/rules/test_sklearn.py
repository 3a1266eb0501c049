import pandas as pd
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from terpy.sklearn import RuleClassifier


@parametrize_with_checks([RuleClassifier(steps=5, restarts=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_many_classes():
    x, y = load_iris(return_X_y=True, as_frame=True)
    model = RuleClassifier(steps=60).fit(x[::2], y[::2])
    assert model.score(x[1::2], y[1::2]) > 0.9
    assert "petal" in str(model.rules_)


def test_a_data_frame_of_every_type():
    x = pd.DataFrame(
        {
            "town": pd.Categorical(["a", "b", "c", None] * 12),
            "member": pd.array([True, False, None] * 16, "boolean"),
            "visits": pd.array([1, None] * 24, "Int64"),
            "joined": pd.to_datetime(["2020-01-01", None] * 24),
        }
    )
    y = (x.town == "b") & x.member.fillna(False).astype(bool)
    model = RuleClassifier(steps=60).fit(x, y)
    assert model.predict(x).tolist() == y.tolist()
    assert not model.predict(x.assign(town="unseen")).any()
