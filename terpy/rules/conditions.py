"""A test of one column, in the table's own words."""

import json
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from terpy.rules.columns import Column, Values

Operator = Literal["=", "!=", ">", "<="]


@dataclass(frozen=True)
class Condition:
    """A `value` of None stands for a missing one. `!=` holds exactly where `=` does not.

    >>> print(Condition(Column("age", numeric=True), "<=", 40.0, or_missing=True))
    age <= 40 or missing
    """

    column: Column
    operator: Operator
    value: str | float | None
    or_missing: bool = False

    def holds(self, values: Values) -> NDArray[np.bool_]:
        if not isinstance(values, np.ndarray):
            met = values == self.column.key(str(self.value or ""))
        elif self.value is None:
            met = np.isnan(values)
        else:
            compare = {">": np.greater, "<=": np.less_equal}.get(self.operator, np.equal)
            met = compare(values, self.value) | (self.or_missing and np.isnan(values))
        return np.asarray(met) ^ (self.operator == "!=")

    def __str__(self) -> str:
        name, value = quoted(self.column.name), self.value
        if value is None:
            return f"{name} is {'missing' if self.operator == '=' else 'not missing'}"
        text = quoted(value) if isinstance(value, str) else self.column.text(value)
        return f"{name} {self.operator} {text}" + " or missing" * self.or_missing


def quoted(text: str) -> str:
    """The text, in quotes if it could be taken for a part of the listing."""
    unclear = not text.isprintable() or re.search(r'"|  |(^| )(and|or|then|is|[!<]?=|>)( |$)', text)
    return json.dumps(text, ensure_ascii=False) if unclear else text
