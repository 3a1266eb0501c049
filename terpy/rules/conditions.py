"""A test of one column, in the table's own words."""

import json
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from terpy.rules.columns import Column, Values

Operator = Literal["=", "!=", ">", "<=", "in", "not in"]
Value = str | float | None


@dataclass(frozen=True)
class Condition:
    """A `value` of None stands for a missing one. `!=` and `not in` hold where the others do not.

    >>> print(Condition(Column("age", numeric=True), "<=", 40.0, or_missing=True))
    age <= 40 or missing
    """

    column: Column
    operator: Operator
    value: Value | tuple[Value, ...]
    or_missing: bool = False

    @property
    def members(self) -> tuple[Value, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def holds(self, values: Values) -> NDArray[np.bool_]:
        members = self.members
        if not isinstance(values, np.ndarray):
            met = values.isin([self.column.key(str(member or "")) for member in members])
        elif self.value is None:
            met = np.isnan(values)
        elif self.operator in (">", "<="):
            compare = np.greater if self.operator == ">" else np.less_equal
            met = compare(values, np.array(members, float)) | (self.or_missing and np.isnan(values))
        else:
            met = np.isin(values, np.array(members, float))
        return np.asarray(met) ^ (self.operator in ("!=", "not in"))

    def __str__(self) -> str:
        name, value = quoted(self.column.name), self.value
        if value is None:
            return f"{name} is {'missing' if self.operator == '=' else 'not missing'}"
        if isinstance(value, tuple):
            members = sorted(value, key=lambda member: member is None)
            text = "{" + ", ".join(map(self._member, members)) + "}"
        else:
            text = quoted(value) if isinstance(value, str) else self.column.text(value)
        return f"{name} {self.operator} {text}" + " or missing" * self.or_missing

    def _member(self, value: Value) -> str:
        if value is None:
            return "missing"
        text = value if isinstance(value, str) else self.column.text(value)
        return quoted(text, text == "missing" or bool(re.search("[,{}]", text)))


def quoted(text: str, always: bool = False) -> str:
    """The text, in quotes if it could be taken for a part of the listing."""
    words = r'"|  |(^| )(and|or|then|is|[!<]?=|>)( |$)|(^| )in \{'
    unclear = always or not text.isprintable() or re.search(words, text)
    return json.dumps(text, ensure_ascii=False) if unclear else text
