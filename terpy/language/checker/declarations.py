"""Checking declarations, and the parts of a task that say what its program should do."""

from typing import Any

from terpy.errors import DataError, did_you_mean
from terpy.language import limits
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.context import AlreadyReportedError, Definition, Frame, Meaning, Mode
from terpy.language.checker.statements import Statements
from terpy.language.checker.unknowns import check_size
from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.types import (
    BROKEN,
    Array,
    Discrete,
    Enum,
    Tensor,
    Type,
    Value,
    cell_count,
    cell_type,
    flatten,
    to_python,
)
from terpy.language.values import from_python

SOURCES = {"net": ("mlp", "cnn"), "pool": ("drawn_signs", "drawn_digits", "drawn_operators")}
WIDEST_LAYER = 8192


class Declarations(Statements):
    def __init__(self, allow_faults: bool, sites: dict[int, str]) -> None:
        super().__init__(allow_faults, sites)
        self.top = self.scope
        self.ports: dict[str, dict[str, t.Symbol]] = {"input": {}, "output": {}}
        self.nets: list[t.Net] = []
        self.pools: list[t.Pool] = []
        self.definitions: list[Definition] = []
        self.examples: list[tuple[s.Example, dict[str, Value]]] = []
        self.example_files: list[s.String] = []
        self.sections: dict[str, t.Block] = {}
        self.cost: t.Expression | None = None

    def declaration(self, node: s.Statement) -> list[t.Statement]:
        match node:
            case s.Variables("var", names, annotation, s.Expression() as first):
                kind, value = self.annotation(annotation), self.expression(first)
                symbols = [self.new_symbol(name, kind, "var") for name in names]
                return [
                    t.Declare(node.span, v, self.fit(value, kind, f"'{v.name}'")) for v in symbols
                ]
            case s.Let(name, named):
                value = self.expression(named)
                if not isinstance(value, t.Constant):
                    role: t.Role = "counter" if expect.is_unrolled(value) else "let"
                    return [t.Declare(node.span, self.new_symbol(name, value.type, role), value)]
                self.declare(name, value)
            case s.Const(name):
                self.declare(name, self.constant(node))
            case s.Alias(name, named):
                self.declare(name, self.annotation(named))
            case s.Def(name):
                definition = Definition(node, dict(self.scope))
                definition.scope[name.text] = definition
                self.definitions.append(definition)
                self.declare(name, definition)
            case _:
                if self.scope is not self.top:
                    word = node.span.excerpt[node.span.column - 1 :].replace(":", " ").split()[0]
                    self.report(
                        mistake(node.span, f"'{word}' cannot be inside a block", "unindent it")
                    )
                self.top_level(node)
        return []

    def constant(self, node: s.Const) -> Meaning:
        with self.recovering():
            value = self.expression(node.value)
            if node.type is None:
                return expect.constant(value, "this")
            kind = self.discrete_annotation(node.type, "a constant")
            fitted = expect.constant(self.fit(value, kind, f"'{node.name.text}'"), "this")
            return expect.constant_of(node.span, fitted.literal, kind)
        return BROKEN

    def top_level(self, node: s.Statement) -> None:
        match node:
            case s.Enum(name, members):
                enum = Enum(name.text, tuple(member.text for member in members))
                self.declare(name, enum)
                for position, member in enumerate(members):
                    self.declare(member, t.Constant(member.span, enum, position))
                    self.members.add(member.text)
            case s.Variables("input", names, annotation):
                kind = self.annotation(annotation)
                self.ports["input"] |= {n.text: self.new_symbol(n, kind, "input") for n in names}
            case s.Variables("output", names, annotation):
                kind = self.discrete_annotation(annotation, "an output")
                self.ports["output"] |= {n.text: self.new_symbol(n, kind, "output") for n in names}
            case s.Variables():
                self.params(node)
            case s.Mapping(name=name):
                meaning: Meaning = BROKEN
                with self.recovering():
                    meaning = self.net(node) if node.keyword == "net" else self.pool(node)
                self.declare(name, meaning)
            case s.Example():
                self.example(node)
            case s.Examples(path):
                self.example_files.append(path)
            case s.Section("spec" | "show" as mode):
                self.section(node, mode)
            case s.Minimize(cost):
                if self.cost is not None:
                    raise mistake(node.span, "a task has one 'minimize'", "add the costs up")
                with self.inside(Frame("minimize")):
                    self.cost = self.expression(cost)
                expect.integer(self.cost)

    def params(self, node: s.Variables) -> None:
        kind = self.discrete_annotation(node.type, "a param")
        symbols = [self.new_symbol(name, kind, "param") for name in node.names]
        check_size(node.type.span, kind)
        for symbol in symbols:
            fixed = flatten(self.given(node.value or s.BLANK, symbol, blanks=True))
            self.unknowns[symbol.name] = t.Unknown(symbol, tuple(fixed))

    def given(self, node: s.Expression, symbol: t.Symbol, blanks: bool) -> Value:
        """A constant value for `symbol`, in which `_` may leave cells open."""

        def plain(part: s.Expression) -> Any:
            if isinstance(part, s.Array):
                return [plain(item) for item in part.items]
            if part == s.BLANK:
                return None
            value = expect.constant(self.expression(part), "this")
            return to_python(value.literal, value.type)

        if symbol.type == BROKEN:
            raise AlreadyReportedError
        if isinstance(cell_type(symbol.type), Tensor):
            hint = 'use a spec with a pool, or examples "data.npz"'
            raise mistake(
                node.span, f"'{symbol.name}' is a tensor, and cannot be written here", hint
            )
        try:
            return from_python(plain(node), symbol.type, symbol.name, blanks)
        except DataError as error:
            raise mistake(node.span, str(error)) from None

    def example(self, node: s.Example) -> None:
        values: dict[str, Value] = {}
        for role, bindings in (("input", node.inputs), ("output", node.outputs)):
            for binding in bindings:
                with self.recovering():
                    name, ports = binding.name.text, self.ports[role]
                    if name not in ports:
                        hint = did_you_mean(name, ports) or "inputs go before '->', outputs after"
                        raise mistake(binding.name.span, f"'{name}' is not an {role}", hint)
                    if name in values:
                        raise mistake(binding.name.span, f"'{name}' is given twice")
                    values[name] = None
                    values[name] = self.given(binding.value, ports[name], blanks=role == "output")
        self.examples.append((node, values))

    def section(self, node: s.Section, mode: Mode) -> None:
        if mode in self.sections and mode == "spec":
            raise mistake(node.span, "a task has one 'spec'", "merge the two")
        assigned, self.assigned = self.assigned, set()
        with self.inside(Frame(mode)):
            self.sections[mode] = self.block(node.body, node.span)
        self.assigned = assigned

    def net(self, node: s.Mapping) -> t.Net:
        given, gives = self.annotation(node.given), self.annotation(node.gives)
        tensor = _tensor(node.given.span, given, "a network reads one tensor")
        if gives == BROKEN:
            raise AlreadyReportedError
        if isinstance(gives, Array) and isinstance(cell_type(gives), Tensor):
            raise mistake(node.gives.span, "a network cannot give an array of tensors")
        cell = cell_type(gives)
        if isinstance(cell, Discrete) and cell.size * cell_count(gives) > limits.VALUES:
            raise too_large(node.gives.span, f"a network may give at most {limits.VALUES:,} logits")
        architecture, sizes = self.source(node)
        self.nets.append(t.Net(node.name.text, tensor, gives, architecture, sizes, node.span))
        return self.nets[-1]

    def pool(self, node: s.Mapping) -> t.Pool:
        label, gives = self.annotation(node.given), self.annotation(node.gives)
        tensor = _tensor(node.gives.span, gives, "a pool gives one tensor")
        if label == BROKEN:
            raise AlreadyReportedError
        if not isinstance(label, Discrete):
            raise mistake(node.given.span, "a pool's label is one int, bool or enum")
        check_size(node.given.span, label)
        self.pools.append(t.Pool(node.name.text, label, tensor, self.source(node)[0], node.span))
        return self.pools[-1]

    def source(self, node: s.Mapping) -> tuple[str | None, tuple[int, ...]]:
        source, known = node.source, SOURCES[node.keyword]
        if source is None:
            return None, ()
        if not isinstance(source, s.Call) or source.name.text not in known or source.keywords:
            hint = f"use {' or '.join(name + '()' for name in known)}"
            raise mistake(source.span, f"this is not a built-in {node.keyword}", hint)
        if source.arguments and source.name.text != "mlp":
            raise mistake(source.span, f"'{source.name.text}' takes no arguments")
        sizes = tuple(self.size(argument, "a layer's width") for argument in source.arguments)
        if max(sizes, default=0) > WIDEST_LAYER:
            raise too_large(source.span, f"a layer may be at most {WIDEST_LAYER:,} wide")
        return source.name.text, sizes


def _tensor(span: Span, kind: Type, rule: str) -> Tensor:
    if kind == BROKEN:
        raise AlreadyReportedError
    if not isinstance(kind, Tensor):
        raise mistake(span, f"{rule}, not {kind}", "write tensor(CHANNELS, HEIGHT, WIDTH)")
    return kind
