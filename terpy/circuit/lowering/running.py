"""Setting up a symbolic run, and clearing up after it."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from terpy.circuit.lowering import (
    calls,
    control,
    expressions,
    hints,
    laziness,
    lists,
    reductions,
    statements,
    storing,
)
from terpy.circuit.lowering.builder import Builder
from terpy.circuit.lowering.context import CheckRule, Context, Rule, State
from terpy.circuit.lowering.distributions import Distributions
from terpy.circuit.lowering.encoding import Cell, Encoding
from terpy.circuit.lowering.fields import from_fields
from terpy.circuit.lowering.interruption import STRIDE, Interrupt
from terpy.circuit.lowering.means import Means
from terpy.circuit.lowering.one_hot import OneHotEncoding
from terpy.circuit.lowering.real_encoding import RealEncoding
from terpy.circuit.lowering.variables import write
from terpy.circuit.representation import LeafRole, Representation
from terpy.language import typed as t
from terpy.language.diagnostics import Span, too_large
from terpy.language.garbage import uncollected
from terpy.language.ports import fields
from terpy.language.types import (
    Type,
    Value,
    cell_count,
    discrete_cell,
    is_real,
    is_tensor,
    nest,
    shape,
    unassigned,
)

SHARED_RULES = (
    expressions.RULES
    | lists.RULES
    | reductions.RULES
    | storing.RULES
    | calls.RULES
    | statements.RULES
    | control.RULES
    | hints.RULES
    | laziness.RULES
)

FREED_AT_ONCE = 100_000
"""Clearing a table of this many entries takes under a tenth of a second."""


@contextmanager
def symbolic_run(
    builder: Builder,
    representation: Representation,
    rules: Mapping[type[t.Node], Rule],
    check_rule: CheckRule,
    has_reals: bool = False,
) -> Iterator[Context]:
    """A context with the shared rules and these. Afterwards the builder can only `finish`."""
    distributions = Distributions(builder)
    encoding: Encoding = OneHotEncoding(distributions)
    if representation.binary:
        # Most small tasks never need it, and should not wait for it.
        from terpy.circuit.lowering.binary import BinaryEncoding

        encoding = BinaryEncoding(distributions, representation)
    means, rules = Means(builder), {**SHARED_RULES, **rules}
    if has_reals:
        encoding = RealEncoding(builder, means, encoding)
    context = Context(builder, encoding, means, builder.interrupt, rules, check_rule)
    tables = [*encoding.tables(), means.shared, builder.shared]
    # Lowering makes millions of small objects and no cycles, so collecting would be wasted.
    with uncollected():
        try:
            yield context
            context.state = State({})
            for table in tables:
                _drain(table, builder.interrupt)
        except RecursionError:
            raise too_large(builder.span, "this is nested too deeply to lower") from None
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)
            raise
        finally:
            # Whatever is still alive when the collector is back on, it walks without interruption.
            context.state = State({})
            for table in tables:
                table.clear()


def _drain(table: dict[Any, Any], interrupt: Interrupt) -> None:
    """Free a large table in strides, newest first, so that no entry takes a long chain with it."""
    while len(table) > FREED_AT_ONCE:
        interrupt()
        for _ in range(STRIDE):
            table.popitem()
    table.clear()


def new_leaves(
    context: Context, kind: Type, span: Span, role: LeafRole, tensors: Value = None
) -> Value:
    """A value with new leaves for each cell of its fields. Tensors have none, and are given."""
    context.builder.span = span

    def leaves(part: Type) -> Value:
        return nest(new_cells(context, part, cell_count(part), role), shape(part))

    parts = [tensors if is_tensor(part) else leaves(part) for _, part in fields("", kind)]
    return from_fields(context, parts, kind)


def new_cells(context: Context, kind: Type, count: int, role: LeafRole) -> list[Cell]:
    if is_real(kind):
        return context.means.leaves(count, role)
    return context.encoding.leaves(discrete_cell(kind), count, role)


def unassign(context: Context, symbols: Sequence[t.Symbol]) -> None:
    for symbol in symbols:
        write(context, symbol, unassigned(symbol.type))
