"""A table's columns as bits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.formulas import Rule
from terpy.rules.columns import Column, Values
from terpy.rules.conditions import Condition
from terpy.rules.questions import Question, about_categories, about_numbers, is_identifier
from terpy.rules.rows import Rows, count, pack

CUTS = 11
FINE_CUTS = 255


class Features:
    """The questions to ask of a table, and `truth[question, answer]`: the rows that give it."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.rows = len(frame)
        self.values: dict[Column, Values] = dict(Column.infer(frame[name]) for name in frame)
        asked = {
            column: about_numbers(column, values, CUTS)
            if isinstance(values, np.ndarray)
            else about_categories(column, values, column.names(frame[column.name]))
            for column, values in self.values.items()
        }
        asked = {column: questions for column, questions in asked.items() if questions}
        identifiers = [column for column in asked if is_identifier(column, self.values[column])]
        self.identifiers = identifiers if len(identifiers) < len(asked) else []
        self.questions: list[Question] = []
        self.truth: Rows = pack(np.zeros((0, 2, self.rows), bool))
        self._ask(q for column in asked if column not in self.identifiers for q in asked[column])

    def most_telling(self, wanted: Rows, unwanted: Rows, limit: int) -> NDArray[np.intp]:
        """The positions of the questions whose answers go most with being wanted."""
        inside, outside = (count(self.truth[:, 1] & rows) for rows in (wanted, unwanted))
        size, total = float(count(wanted)), float(count(wanted | unwanted))
        yes = (inside + outside).astype(float)
        scores = pd.Series(abs(inside * total - yes * size) / np.sqrt(yes * (total - yes) + 1))
        # A column's questions overlap, so each counts for less than the one before.
        names = np.array([question.yes.column.name for question in self.questions])
        scores /= scores.groupby(names).rank("first", ascending=False) ** 0.5
        return np.sort(np.argsort(-scores.to_numpy(), kind="stable")[:limit])

    def conditions(self, rule: Rule) -> list[Condition]:
        """A rule's literals in words, in the order of the table's columns."""
        columns = list(self.values)
        conditions = [self.questions[bit][value] for bit, value in sorted(rule)]
        return sorted(conditions, key=lambda condition: columns.index(condition.column))

    def refine(self, positions: Iterable[int]) -> None:
        """Add finer thresholds for the numeric columns of these questions."""
        columns = dict.fromkeys(self.questions[at].yes.column for at in sorted(positions))
        known = set(self.questions)
        for column in columns:
            if isinstance(values := self.values[column], np.ndarray):
                self._ask(q for q in about_numbers(column, values, FINE_CUTS) if q not in known)

    def _ask(self, questions: Iterable[Question]) -> None:
        new = list(questions)
        yes = np.empty((len(new), self.truth.shape[-1]), np.uint64)
        for position, question in enumerate(new):
            yes[position] = pack(question.yes.holds(self.values[question.yes.column]))
        self.questions += new
        self.truth = np.concatenate([self.truth, np.stack([~yes, yes], 1)])
