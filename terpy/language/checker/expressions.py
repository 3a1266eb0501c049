"""Checking expressions, other than calls."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.context import Context, Definition, describe
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.operators import FAULTS, OPERATORS, always_faults, result_type
from terpy.language.types import (
    BOOL,
    BROKEN,
    Array,
    Discrete,
    Enum,
    Int,
    Type,
    cell_type,
    is_ragged,
    join,
    shape,
)

UNARY = {"-": "negative", "+": "same", "~": "invert", "not": "not"}
REHEARSAL_BUDGET = 5_000
"""Loops are checked round by round only while fewer expressions than this have been checked."""


class Expressions(Context):
    checked = 0

    def call(self, node: s.Call) -> t.Expression:
        raise NotImplementedError

    def expression(self, node: s.Expression) -> t.Expression:
        """The typed expression; after reporting any mistake in it, a broken one."""
        self.checked += 1
        if self.checked > limits.CHECKED_EXPRESSIONS:
            raise RecursionError(node.span)
        with self.recovering():
            return self._expression(node)
        return t.Constant(node.span, BROKEN, 0)

    def _expression(self, node: s.Expression) -> t.Expression:
        span = node.span
        match node:
            case s.Number(value):
                return expect.constant_of(span, value, Int(0, 1))
            case s.Truth(value):
                return expect.constant_of(span, int(value), BOOL)
            case s.String(text):
                kind = Array(Int(0, 1), len(text), text=True)
                return expect.constant_of(span, tuple(map(ord, text)), kind)
            case s.Name():
                return self.name(node)
            case s.Array(items):
                return self.array_of(span, [self.expression(item) for item in items])
            case s.Comprehension():
                return self.comprehension(node)
            case s.Unary(operator, operand):
                inner = self.expression(operand)
                inner = expect.condition(inner) if operator == "not" else inner
                return self.apply(span, UNARY[operator], inner)
            case s.Binary(left, "and" | "or" as word, right):
                return self.logic(
                    span, word, self.expression(left), partial(self.expression, right)
                )
            case s.Binary(left, operator, right):
                return self.apply(span, operator, self.expression(left), self.expression(right))
            case s.Comparison((first, *others), operators):
                return self.chain(span, self.expression(first), operators, others)
            case s.Conditional(then, test, otherwise):
                selector = self.expression(test)
                with self.branch():
                    alternatives = [self.expression(otherwise), self.expression(then)]
                return self.select(span, expect.condition(selector), alternatives)
            case s.Index(array, indices):
                return self.index(span, self.expression(array), [*map(self.expression, indices)])
            case s.Call():
                return self.call(node)
        raise AssertionError(node)

    def name(self, node: s.Name) -> t.Expression:
        meaning = self.lookup(node)
        if isinstance(meaning, t.Constant):
            return t.Constant(node.span, meaning.type, meaning.literal)
        if isinstance(meaning, t.Symbol):
            if meaning.role == "output" and meaning not in self.assigned:
                self.evident_fault(node.span, f"'{node.text}' is read before it is assigned")
            return t.Read(node.span, meaning.type, meaning)
        if meaning == BROKEN:
            return t.Constant(node.span, BROKEN, 0)
        if isinstance(meaning, Definition | t.Net | t.Pool):
            raise mistake(node.span, f"'{node.text}' is not a value", f"call it: {node.text}(...)")
        hint = f"choose({node.text}) is an unknown value of it"
        raise mistake(node.span, f"'{node.text}' is a type, not a value", hint)

    def common_type(self, expressions: Sequence[t.Expression], picked: bool = True) -> Type:
        """The type that holds them all. Text may differ in length in a `show`."""
        expect.sound(*expressions)
        kind = expressions[0].type
        for expression in expressions:
            joined = join(kind, expression.type)
            varies = joined is not None and is_ragged(joined) and picked
            if joined is None or (varies and self.frame.mode not in ("show", "uncalled")):
                message = f"this is {describe(expression.type)}, but another is {describe(kind)}"
                raise mistake(expression.span, message, "they must have one type and one length")
            kind = joined
        return kind

    def array_of(self, span: Span, items: Sequence[t.Expression]) -> t.Expression:
        item = self.common_type(items) if items else Int(0, 1)
        kind = expect.array_type(span, Array(item, len(items)))
        values = [item.literal for item in items if isinstance(item, t.Constant)]
        if len(values) == len(items):
            return t.Constant(span, kind, tuple(values))
        return t.ArrayOf(span, kind, tuple(items))

    def select(
        self, span: Span, selector: t.Expression, alternatives: Sequence[t.Expression]
    ) -> t.Expression:
        return t.Select(span, self.common_type(alternatives), selector, tuple(alternatives))

    def logic(
        self, span: Span, word: str, left: t.Expression, check_right: Callable[[], t.Expression]
    ) -> t.Expression:
        with self.branch():
            right = check_right()
        with self.recovering():
            expect.condition(right)
        short = t.Constant(span, BOOL, int(word == "or"))
        alternatives = (short, right) if word == "and" else (right, short)
        return t.Select(span, BOOL, expect.condition(left), alternatives)

    def apply(self, span: Span, operator: str, *operands: t.Expression) -> t.Expression:
        kinds = [expect.integer(operand) for operand in operands]
        try:
            kind = result_type(operator, *kinds)
        except OverflowError:
            message = f"this can have more than {limits.INTEGER_BITS:,} bits"
            raise too_large(span, message) from None
        values = [operand.literal for operand in operands if isinstance(operand, t.Constant)]
        if always_faults(operator, kinds[-1]):
            self.evident_fault(span, FAULTS[operator])
        elif len(values) == len(operands):
            return t.Constant(span, kind, int(OPERATORS[operator](*values)))
        return t.Apply(span, kind, operator, operands)

    def chain(
        self, span: Span, left: t.Expression, names: Sequence[str], others: Sequence[s.Expression]
    ) -> t.Expression:
        right = self.expression(others[0])
        if len(names) == 1:
            return self.compare(span, names[0], left, right)

        def both(first: t.Expression, middle: t.Expression) -> t.Expression:
            rest = partial(self.chain, span, middle, names[1:], others[1:])
            return self.logic(span, "and", self.compare(span, names[0], first, middle), rest)

        return self.once([left, right], both)

    def compare(
        self, span: Span, name: str, left: t.Expression, right: t.Expression
    ) -> t.Expression:
        expect.sound(left, right)
        if name == "not in":
            return self.apply(span, "not", self.compare(span, "in", left, right))
        if name == "in":
            over = expect.array(right)
            item = t.Symbol("item", over.item, "let", span)

            def search(wanted: t.Expression) -> t.Expression:
                same = self.compare(span, "==", wanted, t.Read(span, item.type, item))
                matches = t.Comprehension(span, replace(over, item=BOOL), item, right, same)
                return t.Reduce(span, BOOL, "any", matches)

            return self.once([left], search)
        if name not in ("==", "!=") or (isinstance(left.type, Int) and isinstance(right.type, Int)):
            return self.apply(span, name, left, right)
        if not isinstance(cell_type(join(left.type, right.type) or BROKEN), Discrete):
            message = f"cannot compare {describe(left.type)} with {describe(right.type)}"
            enums = isinstance(left.type, Enum) or isinstance(right.type, Enum)
            raise mistake(span, message, "index(...) gives a member's position" if enums else "")
        return t.Apply(span, BOOL, name, (left, right))

    def once(
        self, values: Sequence[t.Expression], use: Callable[..., t.Expression]
    ) -> t.Expression:
        """`use(*values)`, which may mention each value many times, with each evaluated once."""
        if all(isinstance(value, t.Constant | t.Read) and not _lazy(value) for value in values):
            return use(*values)
        symbols = [t.Symbol("value", value.type, "let", value.span) for value in values]
        result = use(*(t.Read(symbol.span, symbol.type, symbol) for symbol in symbols))
        body = t.Block(result.span, (t.Return(result.span, result),))
        function = t.Function(result.span, "value", tuple(symbols), body, result.type)
        return t.Call(result.span, result.type, function, tuple(values))

    def index(self, span: Span, array: t.Expression, indices: list[t.Expression]) -> t.Expression:
        expect.sound(array, *indices)
        kind = self.indexed_type(array.type, indices)
        while indices and isinstance(array, t.Constant) and isinstance(indices[0], t.Constant):
            if not 0 <= indices[0].literal < len(array.literal):
                break
            row = array.literal[indices[0].literal]
            array, indices = expect.constant_of(span, row, expect.array(array).item), indices[1:]
        if isinstance(array, t.Index):
            indices, array = [*array.indices, *indices], array.array
        return t.Index(span, kind, array, tuple(indices)) if indices else array

    def indexed_type(self, whole: Type, indices: Sequence[t.Expression]) -> Type:
        kind = whole
        for index in indices:
            if not isinstance(kind, Array):
                message = f"too many indices: {describe(whole)} has {len(shape(whole))} dimensions"
                raise mistake(index.span, message)
            if not isinstance(index.type, Enum):
                if not expect.integer(index).meets(0, kind.length):
                    hint = f"indices run from 0 to {kind.length - 1}"
                    self.evident_fault(index.span, "this index is out of range", hint)
            elif kind.key not in (None, index.type):
                raise mistake(index.span, f"this array is indexed by {kind.key}, not {index.type}")
            kind = kind.item
        return kind

    def comprehension(self, node: s.Comprehension) -> t.Expression:
        over = self.iterable(node.over)
        self.rehearse(node.name, over, partial(self.expression, node.item))
        with self.inside(), self.unless_entered(over):
            symbol = self.loop_symbol(node.name, over)
            item = self.expression(node.item)
        kind = replace(expect.array(over), item=self.common_type([item]), text=False)
        return t.Comprehension(node.span, expect.array_type(node.span, kind), symbol, over, item)

    def iterable(self, node: s.Expression) -> t.Expression:
        if isinstance(node, s.Name) and isinstance(enum := self.scope.get(node.text), Enum):
            return t.Constant(node.span, Array(enum, enum.size, enum), tuple(enum.possible()))
        over = self.expression(node)
        with self.recovering():
            expect.array(over)
            return over
        return t.Constant(node.span, BROKEN, 0)

    def loop_symbol(self, name: s.Name, over: t.Expression) -> t.Symbol:
        kind = over.type.item if isinstance(over.type, Array) else BROKEN
        return self.new_symbol(name, kind, "counter" if expect.is_unrolled(over) else "let")

    def unless_entered(self, over: t.Expression) -> AbstractContextManager[None]:
        """A loop that may have no rounds is a branch."""
        entered = isinstance(over.type, Array) and over.type.length and not over.type.ragged
        return nullcontext() if entered else self.branch()

    def rehearse(self, name: s.Name, over: t.Expression, check: Callable[[], object]) -> None:
        """Check a loop's first and last rounds alone, where an off-by-one fault is evident."""
        if not self.certain or over.uses or not isinstance(over.type, Array):
            return
        if self.checked > REHEARSAL_BUDGET or over.steps > REHEARSAL_BUDGET or self.allow_faults:
            return
        values = expect.constant(over, "this").literal
        for value in values[:1] + values[1:][-1:]:
            with self.inside():
                self.declare(name, expect.constant_of(name.span, value, over.type.item))
                check()


def _lazy(value: t.Expression) -> bool:
    """Whether reading this can fault."""
    return isinstance(value, t.Read) and value.symbol.role == "output"
