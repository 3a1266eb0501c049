"""Making array terms. At run time an array is a list, and only a mutable variable's is changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from terpy.language.checker.expectations import constant_of
from terpy.language.diagnostics import NOWHERE
from terpy.language.export import terms
from terpy.language.export.residual import Table, Term, Variable
from terpy.language.types import (
    BOOL,
    EMPTY,
    Array,
    Int,
    List,
    Type,
    Value,
    axes,
    cell_count,
    cell_type,
    is_fixed,
    shape,
)

LONGEST_SUM = 12
"""A longer one is written with `sum`, and not with `+`."""


def array_type(term: Term) -> Array:
    assert isinstance(term.type, Array), term
    return term.type


def literal(value: Value, kind: Type) -> Term:
    """A constant, written in place."""
    if isinstance(kind, Array):
        return array_of([literal(item, kind.item) for item in value], kind.item)
    return terms.constant(value, kind)


def table(name: str, value: Value, kind: Type, learned: bool) -> Term:
    """A constant, which has a name in the module if it is an array."""
    if not isinstance(kind, Array):
        return terms.constant(value, kind)
    kind = constant_of(NOWHERE, value, Array(kind.item, len(value))).type
    return Term("table", kind, value=Table(name, value, kind, learned))


def array_of(items: Sequence[Term], item_type: Type) -> Term:
    """The items' cells must be all bools or none. `item_type` is for an empty array."""
    kind = reduce(terms.joined, {item.type for item in items} or {item_type})
    partial = any(item.partial for item in items)
    return Term("list", Array(kind, len(items)), tuple(items), partial=partial)


def fill(cell: Term, lengths: Sequence[int]) -> Term:
    for length in reversed(lengths):
        cell = Term("fill", Array(cell.type, length), (cell,), length, cell.partial)
    return cell


def comprehension(names: tuple[Variable, ...], over: Term, item: Term, *tests: Term) -> Term:
    source = array_type(over)
    kind = List(item.type, source.length) if tests else replace(source, item=item.type)
    return Term("comprehension", kind, (shallow(over), item, *tests), names)


def for_each(array: Term, change: Callable[[Term], Term]) -> Term:
    kind = array_type(array).item
    item = Variable("row" if isinstance(kind, Array) else "cell")
    return comprehension((item,), array, change(terms.read(item, kind)))


def any_item(array: Term, test: Callable[[Term], Term]) -> Term:
    return reduction("any", for_each(array, test), BOOL)


def index(array: Term, position: Term) -> Term:
    """The position must have been checked."""
    kind = array_type(array).item
    if array.form == "fill":
        return array.parts[0]
    if array.form == "copy":
        return fresh(index(replace(array.parts[0], type=array.type), position))
    if position.is_constant:
        at: int = position.value
        if array.form == "list":
            return array.parts[at]
        if array.form == "range":
            return terms.apply("+", array.parts[0], terms.number(at * array.value), bound=kind)
        if array.form == "table":
            return _row(array.value, at)
    return terms.folded(Term("index", kind, (array, position), partial=array.partial))


def _row(whole: Table, at: int) -> Term:
    if at not in whole.rows:
        assert isinstance(whole.type, Array)
        name = f"{whole.name}_{at}"
        whole.rows[at] = table(name, whole.cells[at], whole.type.item, whole.learned)
    return whole.rows[at]


def items(array: Term) -> list[Term]:
    return [index(array, terms.number(at)) for at in range(array_type(array).length)]


def leaves(term: Term) -> list[Term]:
    """The terms that a nest of lists is made of."""
    return [leaf for part in term.parts for leaf in leaves(part)] if term.form == "list" else [term]


def length(array: Term) -> Term:
    kind = array_type(array)
    if not is_fixed(kind):
        return terms.folded(terms.call("len", Int(0, kind.length + 1), borrowed(array)))
    return terms.number(kind.length)


def fresh(term: Term) -> Term:
    """The same value, in lists that nothing else refers to."""
    if not isinstance(term.type, Array) or term.form in ("constant", "copy", "fill", "range"):
        return term
    if term.form in ("slice", "concatenate", "flatten", "sorted") and len(shape(term.type)) == 1:
        return term
    if term.form == "list":
        return replace(term, parts=tuple(map(fresh, term.parts)))
    if term.form == "comprehension":
        return replace(term, parts=(term.parts[0], fresh(term.parts[1]), *term.parts[2:]))
    return Term("copy", term.type, (term,), partial=term.partial)


def borrowed(term: Term) -> Term:
    """Without a copy, for a reader that keeps no part of it."""
    return replace(term.parts[0], type=term.type) if term.form == "copy" else term


def shallow(array: Term) -> Term:
    """For a reader that keeps its items: without a copy, unless they are lists."""
    return array if len(shape(array.type)) > 1 else borrowed(array)


def map_cells(term: Term, change: Callable[[Term], Term]) -> Term:
    if not isinstance(term.type, Array):
        return change(term)
    if not term.type.length:
        return Term("list", EMPTY)
    if term.form == "list":
        return array_of([map_cells(part, change) for part in term.parts], term.type.item)
    if term.form == "fill":
        return fill(map_cells(term.parts[0], change), [term.value])
    if term.form == "comprehension":
        over, item, *tests = term.parts
        return comprehension(term.value, over, map_cells(item, change), *tests)
    return for_each(term, lambda item: map_cells(item, change))


def converted(term: Term, kind: Type) -> Term:
    """With bools for cells if that type has them, and otherwise with ints."""
    given, wanted = cell_type(term.type), cell_type(kind)
    if not (isinstance(given, Int) and isinstance(wanted, Int)) or given.boolean == wanted.boolean:
        return term
    return map_cells(term, terms.as_bool if wanted.boolean else terms.as_int)


def flat(array: Term) -> Term:
    """The cells in one list, for a reader that keeps none of it."""
    kind = array_type(array)
    if not isinstance(kind.item, Array):
        return borrowed(array)
    cells = leaves(array)
    if not any(isinstance(cell.type, Array) for cell in cells):
        return array_of(cells, cell_type(kind))
    form = Array if all(map(is_fixed, axes(kind))) else List
    return terms.call("_cells", form(cell_type(kind), cell_count(kind)), borrowed(array))


def reduction(function: str, array: Term, bound: Type) -> Term:
    """`sum`, `min`, `max`, `any` or `all`, whose result is within `bound`."""
    cells = flat(array)
    if cells.form == "list" and function in ("any", "all"):
        return terms.logic("or" if function == "any" else "and", cells.parts)
    if cells.form == "list" and (short := _short_reduction(function, cells.parts, bound)):
        return short
    match function, cells:
        case "any", Term("comprehension", _, (over, Term("==", _, (sought, cell))), (variable,)):
            if cell == terms.read(variable, BOOL) and variable not in sought.variables:
                return Term("in", BOOL, (sought, over))
    kind = cell_type(cells.type) if function in ("min", "max") else bound
    return terms.folded(terms.call(function, kind, cells))


def _short_reduction(function: str, cells: Sequence[Term], bound: Type) -> Term | None:
    operator, longest = ("+", LONGEST_SUM) if function == "sum" else (function, 2)
    if function == "sum":
        cells = [terms.number(0), *(cell for cell in cells if cell != terms.number(0))]
    if len(cells) > longest and not all(cell.is_constant for cell in cells):
        return None
    return reduce(lambda left, right: terms.apply(operator, left, right, bound=bound), cells)
