"""A learned rule set. Its rules are the whole model: nothing else takes part in a prediction."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from terpy.data.archive import Archive, read_archive
from terpy.data.overwriting import Contents, Destination
from terpy.data.tables import find_column
from terpy.errors import DataError
from terpy.files import as_path, fold
from terpy.rules.columns import Column, Table, as_frame
from terpy.rules.conditions import Condition, Operator, Value, quoted

KIND = "rules"


@dataclass(frozen=True)
class ClassRule:
    conditions: tuple[Condition, ...]
    label: int
    """A position among the classes."""
    counts: tuple[int, ...]
    """For each class, the training rows that this rule was the first to hold on."""
    weights: tuple[float, ...] = ()
    """Of those rows, if rows had weights."""

    @property
    def support(self) -> int:
        return sum(self.counts)

    @property
    def precision(self) -> float:
        return self.counts[self.label] / max(1, self.support)


@dataclass(frozen=True)
class RuleSet:
    """The first rule that holds gives the class. The last rule has no conditions."""

    target: Column
    classes: tuple[str, ...]
    rules: tuple[ClassRule, ...]
    method: str
    seconds: float
    ignored: tuple[str, ...] = ()
    """Columns that were left out because they only number the rows."""

    @property
    def literals(self) -> int:
        """The values that the conditions name."""
        return sum(len(each.members) for rule in self.rules for each in rule.conditions)

    @property
    def columns(self) -> list[Column]:
        """The columns that the rules read."""
        return list(dict.fromkeys(each.column for rule in self.rules for each in rule.conditions))

    def deciding(self, table: Table) -> NDArray[np.intp]:
        """For each row, the position of the first rule that holds."""
        frame = as_frame(table, [column.name for column in self.columns])
        values = {c: c.read(frame[find_column(c.name, frame.columns)]) for c in self.columns}
        holds = np.ones((len(self.rules), len(frame)), bool)
        for rows, rule in zip(holds, self.rules, strict=True):
            for condition in rule.conditions:
                rows &= condition.holds(values[condition.column])
        return np.asarray(holds.argmax(0))

    def predict(self, table: Table) -> list[str]:
        """The class of each row."""
        return [self.classes[self.rules[position].label] for position in self.deciding(table)]

    def predict_proba(self, table: Table) -> NDArray[np.float64]:
        """`[rows, classes]`, from the rule that decides each row."""
        return self.shares().take(self.deciding(table), 0)

    def shares(self) -> NDArray[np.float64]:
        """`[rules, classes]`: each class's share of a rule's training rows."""
        found = np.array([rule.weights or rule.counts for rule in self.rules], float)
        # One more row, shared as the whole table is, keeps a small rule from being certain.
        found += found.sum(0) / found.sum()
        return np.asarray(found / found.sum(1, keepdims=True))

    def report(self, table: Table | None = None) -> pd.DataFrame:
        """Each class's `rows`, `precision` and `recall`, on the training rows or on a table.

        A share of no rows is NaN.
        """
        counts = np.array([rule.counts for rule in self.rules])
        counts = counts if table is None else self._counts(table)
        given = np.eye(len(self.classes))[[rule.label for rule in self.rules]].T @ counts
        right, rows = pd.Series(given.diagonal()), counts.sum(0)[: len(self.classes)]
        scores = {"rows": rows, "precision": right / given.sum(1), "recall": right / rows}
        return pd.DataFrame(scores).set_axis(pd.Index(self.classes, name=self.target.name))

    def test(self, table: Table) -> dict[str, float]:
        """The count of rows that have a target, as `examples`, and the `accuracy` on them."""
        counts = self._counts(table)
        right = sum(row[rule.label] for row, rule in zip(counts, self.rules, strict=True))
        return {"examples": int(counts.sum()), "accuracy": float(right / counts.sum())}

    def read(self, table: Table) -> pd.DataFrame:
        """A table that has the target too."""
        return as_frame(table, [self.target.name, *(column.name for column in self.columns)])

    def _counts(self, table: Table) -> NDArray[np.intp]:
        """`[rules, classes + 1]`: the rows that each rule decides. The last are of new classes."""
        frame = self.read(table)
        wanted = self.target.keys(frame[find_column(self.target.name, frame.columns)])
        if not (labelled := np.asarray(wanted != "")).any():
            raise DataError(f"the table has no rows with a value for '{self.target.name}'")
        places = {self.target.key(name): at for at, name in enumerate(self.classes)}
        labels = np.array([places.get(key, -1) for key in wanted.categories])[wanted.codes]
        counts = np.zeros((len(self.rules), len(self.classes) + 1), np.intp)
        np.add.at(counts, (self.deciding(frame)[labelled], labels[labelled]), 1)
        return counts

    def score(self, table: Table) -> float:
        return self.test(table)["accuracy"]

    def __str__(self) -> str:
        lines = [f"{'support':>9}  precision  the first rule that holds gives {self.target.name}"]
        for rule in self.rules:
            tests = " and ".join(map(str, rule.conditions))
            words = f"if {tests} then" if tests else "otherwise"
            then = quoted(self.classes[rule.label])
            lines.append(f"{rule.support:9}  {rule.precision:9.1%}  {words} {then}")
        if self.ignored:
            lines.append(f"left out as row numbers: {', '.join(self.ignored)}")
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        rules = [
            {
                "then": self.classes[rule.label],
                "if": [str(condition) for condition in rule.conditions],
                "support": rule.support,
                "precision": rule.precision,
            }
            for rule in self.rules
        ]
        return {"status": "trained", "method": self.method, "seconds": self.seconds, "rules": rules}

    def save(self, path: Path | str, *, force: bool = False) -> Path:
        """Without `force`, other rules for this target that are there are kept under a new name."""
        path = as_path(path, "the place to save")
        return self.save_to(rules_destination(path, self.target.name, force=force))

    def save_to(self, destination: Destination) -> Path:
        archive = Archive(KIND, {}, {"rule_set": json.dumps(asdict(self))})
        return destination.write(_contents(self.target.name, self.rules), archive.write)

    @classmethod
    def from_archive(cls, archive: Archive) -> "RuleSet":
        if archive.kind != KIND:
            raise DataError(f"this saved model is of the kind '{archive.kind}', not a rule set")
        try:
            saved = json.loads(archive.fields["rule_set"])
            classes = tuple(map(str, saved["classes"]))
            rules = tuple(_restored_rule(rule, len(classes)) for rule in saved["rules"])
            if rules[-1].conditions:
                raise ValueError("no rule takes the remaining rows")
            about = str(saved["method"]), float(saved["seconds"]), tuple(map(str, saved["ignored"]))
            return cls(Column.from_saved(saved["target"]), classes, rules, *about)
        except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise DataError(f"the saved rule set is damaged: {error!r}") from None


def rules_destination(
    path: Path, target: str, inputs: Iterable[Path] = (), force: bool = False
) -> Destination:
    if path.suffix.lower() == ".py":
        raise DataError(f"rules cannot be saved as Python, as {path} asks; use FILE.safetensors")
    return Destination(path, _contents(target), _identify, inputs, force)


def _contents(target: str, rules: tuple[ClassRule, ...] = ()) -> Contents:
    return Contents(f"rules for '{fold(target)}'", digest=repr(rules))


def _identify(path: Path) -> Contents | None:
    try:
        saved = RuleSet.from_archive(read_archive(path))
    except DataError:
        return None
    return _contents(saved.target.name, saved.rules)


def _restored_rule(saved: dict[str, Any], classes: int) -> ClassRule:
    conditions = []
    for each in saved["conditions"]:
        column, operator, value = Column.from_saved(each["column"]), each["operator"], each["value"]
        if operator not in get_args(Operator):
            raise ValueError(f"unknown operator {operator}")
        if operator.endswith("in"):
            value = tuple(_restored_value(member, column) for member in value)
        else:
            value = _restored_value(value, column)
        conditions.append(Condition(column, operator, value, bool(each["or_missing"])))
    counts, weights = tuple(map(int, saved["counts"])), tuple(map(float, saved.get("weights", ())))
    rule = ClassRule(tuple(conditions), int(saved["label"]), counts, weights)
    if not 0 <= rule.label < len(counts) == len(weights or counts) == classes:
        raise ValueError("a rule does not match the classes")
    return rule


def _restored_value(saved: Any, column: Column) -> Value:
    return None if saved is None else float(saved) if column.numeric else str(saved)
