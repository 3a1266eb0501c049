import pandas as pd
import pytest

pytest.importorskip("sklearn")

from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

from terpy.sklearn import RuleClassifier

RELATIVE = {"check_sample_weight_equivalence_on_dense_data": "a weight is no count of rows"}


@parametrize_with_checks(
    [RuleClassifier(steps=5, restarts=1)], expected_failed_checks=lambda _: RELATIVE
)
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


def test_weights_the_limit_on_rules_and_the_deciding_rule():
    x, y = pd.DataFrame({"x": [0, 0, 1, 1, 2, 2] * 20}), [0, 0, 0, 1, 1, 1] * 20
    for wanted, weight in [(0, 0.2), (1, 5)]:
        by_row = RuleClassifier(steps=20).fit(x, y, sample_weight=[weight**label for label in y])
        by_class = RuleClassifier(steps=20, class_weight={1: weight}, max_rules=1).fit(x, y)
        assert by_row.predict(x)[2] == by_class.predict(x)[2] == wanted
    rules = by_class.rules_.rules
    assert [rules[at].label for at in by_class.apply(x)] == by_class.predict(x).tolist()
