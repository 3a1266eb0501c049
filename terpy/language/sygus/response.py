"""A learned program as the standard's response."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.grammars import derivation, expression
from terpy.language.sygus.context import Function, Target
from terpy.language.sygus.sorts import BOOL, Sort
from terpy.language.types import Value

LONGEST_PLAIN = 100_000
"""Characters in a body. Written out, shared parts can double it at each level; so past this they
get a `let`, though no grammar has that."""


@dataclass(frozen=True)
class Responder:
    """What the task's names stand for in the file."""

    targets: Mapping[str, Target]
    functions: Mapping[str, Function]

    def definitions(self, program: t.Program, values: Mapping[t.Symbol, Value]) -> str:
        """For values that fit. Every run calls each grammar, so they are in the grammars."""
        lines = []
        for grammar in program.grammars:
            derived = derivation(grammar, values)
            assert derived, "a call faults on what its grammar does not allow"
            lines.append(
                definition(self.targets[grammar.name], self.functions, expression(derived))
            )
        return "\n".join(["(", *lines, ")"])


def definition(target: Target, functions: Mapping[str, Function], body: s.Expression) -> str:
    graph = _Graph(target, functions)
    graph.add(body, target.function.result)
    return f"(define-fun {target.signature} {graph.text()})"


Part = tuple[str, tuple[int, ...], Sort]
"""An operator or a leaf as the file writes it, the numbers of its operands, and its sort."""


@dataclass
class _Graph:
    """A body's distinct parts, each numbered after its operands."""

    target: Target
    functions: Mapping[str, Function]
    parts: dict[Part, int] = field(default_factory=dict)
    visited: dict[tuple[int, Sort], int] = field(default_factory=dict)

    def add(self, node: s.Expression, sort: Sort) -> int:
        """The sort comes from above, since a number does not show its width."""
        if (id(node), sort) not in self.visited:
            head, operands = self._opened(node, sort)
            part = head, tuple(self.add(*operand) for operand in operands), sort
            self.visited[id(node), sort] = self.parts.setdefault(part, len(self.parts))
        return self.visited[id(node), sort]

    def _opened(
        self, node: s.Expression, sort: Sort
    ) -> tuple[str, list[tuple[s.Expression, Sort]]]:
        match node:
            case s.Name(text):
                return self.target.parameters[text], []
            case s.Number(value) | s.Truth(value):
                return self.target.constants.get((value, sort)) or sort.literal(value), []
            case s.Conditional(then, condition, otherwise):
                return "ite", [(condition, BOOL), (then, sort), (otherwise, sort)]
            case s.Call(name, arguments):
                function = self.functions[name.text]
                return function.symbol, [*zip(arguments, function.operands, strict=True)]
        raise AssertionError(node)

    def text(self) -> str:
        shared, texts, lets = self._shared(), list[str](), []
        taken = {head for head, _, _ in self.parts}
        for number, (head, operands, sort) in enumerate(self.parts):
            text = f"({head} {' '.join(texts[each] for each in operands)})" if operands else head
            if operands and number in shared:
                name = f"part{number}"
                while name in taken:
                    name += "_"
                kind = f"{sort} ".replace("_ ", "") if self.target.old_syntax else ""
                lets.append(f"(let (({name} {kind}{text})) ")
                text = name
            texts.append(text)
        return "".join(lets) + texts[-1] + ")" * len(lets)

    def _shared(self) -> set[int]:
        """The parts that get a `let`."""
        lengths: list[int] = []
        for head, operands, _ in self.parts:
            lengths.append(len(head) + sum(lengths[each] + 2 for each in operands))
        if lengths[-1] <= LONGEST_PLAIN:
            return set()
        uses = Counter(each for _, operands, _ in self.parts for each in operands)
        return {number for number, count in uses.items() if count > 1}
