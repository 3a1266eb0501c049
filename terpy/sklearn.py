"""The rule learner as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.errors import DataError, import_extra
from terpy.rules.columns import Column, spellings
from terpy.rules.learning import learn
from terpy.rules.options import Options
from terpy.rules.weights import row_weights

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns readable rules from categories, numbers and missing values, with no preprocessing.

    The parameters are those of `terpy.rules.options.Options`, with `random_state` as the seed.
    After `fit`, `rules_` is the `RuleSet`.

    >>> model = RuleClassifier(steps=50).fit([[1], [2], [3], [8], [9]], [0, 0, 0, 1, 1])
    >>> model.rules_.to_json()["rules"][0]["if"]
    ['x0 > 6']
    """

    def __init__(
        self,
        method: str = Options.method,
        *,
        restarts: int = Options.restarts,
        steps: int = Options.steps,
        timeout: float = Options.timeout,
        balanced: bool | None = Options.balanced,
        class_weight: str | Mapping[Any, float] | None = Options.class_weight,
        max_rules: int | None = Options.max_rules,
        threads: int | None = Options.threads,
        device: str = Options.device,
        random_state: int | np.random.RandomState | None = Options.seed,
    ) -> None:
        self.method = method
        self.restarts = restarts
        self.steps = steps
        self.timeout = timeout
        self.balanced = balanced
        self.class_weight = class_weight
        self.max_rules = max_rules
        self.threads = threads
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        options = self.get_params()
        seed = options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = validation.check_random_state(seed).randint(2**31 - 1)
        name = getattr(y, "name", None) or "class"
        frame = self._frame(X, reset=True)
        y = validation.column_or_1d(y, warn=True)
        validation.check_consistent_length(frame, y)
        if pd.isna(y).any():
            raise DataError(f"y is missing (NaN) at position {pd.isna(y).argmax()}; drop that row")
        multiclass.check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        classes = pd.Series(self.classes_, name=name)
        target, names = Column.categorical(classes), list(spellings(classes))
        weights, settings = row_weights(sample_weight, len(y)), Options(seed=int(seed), **options)
        if not (counted := weights > 0).all():
            frame, labels, weights = frame[counted], labels[counted], weights[counted]
        self.rules_ = learn(frame, labels, weights, target, names, settings)
        return self

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        deciding = self.apply(X)
        return np.take(self.classes_, [rule.label for rule in self.rules_.rules])[deciding]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """The classes' smoothed shares among the training rows of the deciding rule."""
        validation.check_is_fitted(self)
        return self.rules_.predict_proba(self._frame(X, reset=False))

    def apply(self, X: Any) -> NDArray[np.intp]:  # noqa: N803
        """For each row, the position in `rules_.rules` of the rule that decides it."""
        validation.check_is_fitted(self)
        return self.rules_.deciding(self._frame(X, reset=False))

    def _frame(self, table: Any, reset: bool) -> pd.DataFrame:
        # A data frame skips the conversion to an array, which would lose its columns' types.
        is_frame = isinstance(table, pd.DataFrame)
        checked = validation.validate_data(
            self, table, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False
        )
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        return pd.DataFrame(checked).set_axis(names, axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
