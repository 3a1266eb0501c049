"""From a table to a rule set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from terpy.circuit.ir import Floats
from terpy.data.tables import find_column
from terpy.errors import DataError
from terpy.rules.columns import Column, Table, as_frame
from terpy.rules.conditions import Condition
from terpy.rules.features import Features
from terpy.rules.labelled import Formulas, Labelled
from terpy.rules.literals import Rule, as_condition, covered
from terpy.rules.options import Options
from terpy.rules.rule_set import ClassRule, RuleSet
from terpy.rules.weights import as_evidence, class_costs, row_weights
from terpy.runtime.budget import Budget, Progress
from terpy.runtime.hardware import Hardware, reporting_memory
from terpy.runtime.options import as_seed
from terpy.runtime.overhead import uncharged, watch_kernels

MOST_CLASSES = 100
GRADIENT_SHARE = 0.7
"""Of the timeout."""


def learn_rules(
    table: Table, target: str, *, sample_weight: str | ArrayLike | None = None, **options: Any
) -> RuleSet:
    """Rules that give the column `target` from the others. The options are those of `Options`.

    `sample_weight` is a weight for each row, or the name of a column that has them. Rows with no
    target are left out. Ctrl-C gives the best rules so far.
    """
    settings = Options(**options)
    with uncharged():
        frame = as_frame(table, [target])
    name = find_column(target, frame.columns)
    if isinstance(sample_weight, str):
        source = find_column(sample_weight, frame.columns.drop(name))
        sample_weight, frame = Column(source, True).read(frame[source]), frame.drop(columns=source)
    weights, column = row_weights(sample_weight, len(frame)), Column.categorical(frame[name])
    counted = np.asarray(column.keys(frame[name]) != "") & (weights > 0)
    frame, weights = (frame, weights) if counted.all() else (frame[counted], weights[counted])
    keys = column.keys(frame[name]).remove_unused_categories()
    names = column.names(frame[name])
    classes, labels = [names[key] for key in keys.categories], keys.codes.astype(np.intp)
    return learn(frame.drop(columns=name), labels, weights, column, classes, settings)


@reporting_memory()
def learn(
    frame: pd.DataFrame,
    labels: NDArray[np.intp],
    weights: Floats,
    target: Column,
    classes: list[str],
    options: Options,
) -> RuleSet:
    """Rules for `labels`, which are positions among `classes`. Every weight is above 0."""
    _check(frame, target.name, classes)
    budget, seed = Budget(options.timeout), as_seed(options.seed)
    with uncharged():  # Only learning needs torch.
        import torch

        from terpy.rules.proposals import Proposer
        from terpy.rules.stages import Stages

    watch_kernels()
    threads = torch.get_num_threads() if options.threads is None else options.threads
    hardware, weights = Hardware.of(options.device, threads), as_evidence(weights)
    proposer = Proposer(options.method, seed, hardware.device, _gradient_budget(budget, options))
    sizes = np.bincount(labels, weights, len(classes)).astype(float)
    given = "balanced" if options.balanced else options.class_weight
    costs, features = class_costs(given, sizes, target, classes), Features(frame)
    data = Labelled(features, labels, weights, costs, np.arange(len(labels)))
    formulas: Formulas = {int((sizes * costs + 1e-9 * sizes).argmax()): []}
    if features.all:
        with hardware.in_torch():
            found = Stages(proposer, options, budget).formulas(data)
        # Costs can make a small class the best answer for all rows.
        is_worse = data.losses(found).sum() > data.losses(formulas).sum() * (1 + 1e-9)
        formulas = formulas if is_worse and not options.describes_rare_classes else found
    rules = tuple(_in_words(formulas, data))
    ignored = tuple(column.name for column in features.identifiers)
    return RuleSet(target, tuple(classes), rules, options.method, budget.charged, ignored)


def _gradient_budget(whole: Budget, options: Options) -> Budget:
    def report(progress: Progress) -> None:
        if options.progress:
            options.progress(progress.steps, options.steps)

    return Budget(GRADIENT_SHARE * whole.timeout, report=report)


def _check(frame: pd.DataFrame, target: str, classes: list[str]) -> None:
    if not classes:
        raise DataError(f"the table has no rows with a value for '{target}'")
    if len(classes) == 1:
        raise DataError(f"'{target}' has only one class, '{classes[0]}'; rules need two or more")
    if len(classes) > MOST_CLASSES:
        raise DataError(
            f"'{target}' has {len(classes)} classes, and the limit is {MOST_CLASSES}; "
            "if it is a measurement, group it into ranges"
        )
    if frame.columns.empty:
        raise DataError(f"the table has no column but '{target}'")


def _in_words(formulas: Formulas, data: Labelled) -> Iterator[ClassRule]:
    """The rules as conditions, within each class the widest first, and then the default.

    A rule that is right on none of the rows that reach it is left out.
    """
    *labels, default = formulas
    for label in labels:
        rules = sorted(formulas[label], key=sorted)
        while rules:
            covers = [covered(data.features, rule, data.rows) for rule in rules]
            widest = int(np.argmax([len(rows) for rows in covers]))
            rule = rules.pop(widest)
            if (data.labels[covers[widest]] == label).any():
                yield _counted(_conditions(rule, data.features), label, data.within(covers[widest]))
                data = data.without([rule])
    yield _counted((), default, data)


def _conditions(rule: Rule, features: Features) -> tuple[Condition, ...]:
    """In the order of the table's columns."""
    return tuple(as_condition(features.all[literal.feature], literal) for literal in sorted(rule))


def _counted(conditions: tuple[Condition, ...], label: int, decided: Labelled) -> ClassRule:
    counts = np.bincount(decided.labels[decided.rows], minlength=len(decided.costs))
    weights = () if (decided.weights == 1).all() else tuple(decided.sizes.tolist())
    return ClassRule(conditions, label, tuple(counts.tolist()), weights)
