"""A SyGuS file's text to s-expressions, each with its place in the file."""

import re
from collections.abc import Iterable
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from terpy.language import limits
from terpy.language.diagnostics import Source, Span, TaskError, mistake, too_large
from terpy.language.resources import GRAMMAR

SIMPLE_SYMBOL = re.compile(r"(?!-?[0-9])[\w~!@$%^&*+=<>.?/-]+", re.ASCII)
RESERVED = {"_", "!", "as", "let", "exists", "forall", "match", "par", "Constant", "Variable"}


class Atom(str):
    """A token. Its `kind` is its terminal in the grammar."""

    kind: str
    span: Span


class Group(list["Expression"]):
    """What is between two parentheses."""

    def __init__(self, items: Iterable["Expression"], span: Span) -> None:
        super().__init__(items)
        self.span = span


Expression = Atom | Group


@cache
def _lark() -> Lark:
    grammar = GRAMMAR.with_name("sygus.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", start="file")


def read(source: Source, place: Span | None = None) -> Group:
    """All of a text's s-expressions. Those of a generated text are all given one `place`."""
    if len(source.text) > limits.SOURCE_CHARACTERS:
        message = f"the file is longer than {limits.SOURCE_CHARACTERS:,} characters"
        raise too_large(place or Span(source, 1, 1), message)
    try:
        tree = _lark().parse(source.text)
    except UnexpectedCharacters as error:
        raise _bad_token(source, error) from None
    except UnexpectedToken as error:
        raise _unbalanced(source, error.token) from None

    # Not by recursion: a chain of `let`s nests as deep as it is long.
    whole = Group((), place or Span(source, 1, 1))
    pending = [(tree, whole)]
    while pending:
        parent, group = pending.pop()
        for child in parent.children:
            if isinstance(child, Tree):
                first, last = child.children[0], child.children[-1]
                assert isinstance(first, Token) and isinstance(last, Token)
                group.append(inner := Group((), place or _span(source, first, last)))
                pending.append((child, inner))
            elif child.type not in ("OPEN", "CLOSE"):
                group.append(_atom(child, place or _span(source, child, child)))
    return whole


def written(expression: Expression) -> str:
    if isinstance(expression, Atom):
        return str(expression)
    return f"({' '.join(map(written, expression))})"


def symbol(expression: Expression) -> Atom:
    if isinstance(expression, Atom) and expression.kind == "SYMBOL":
        return expression
    raise mistake(expression.span, "expected a name here")


def _atom(token: Token, span: Span) -> Atom:
    text, kind = token.value, token.type
    if kind == "QUOTED_SYMBOL":
        # |x| is x. The bars stay wherever a response would need them.
        bare, kind = text[1:-1], "SYMBOL"
        text = bare if SIMPLE_SYMBOL.fullmatch(bare) and bare not in RESERVED else text
    atom = Atom(text)
    atom.kind, atom.span = kind, span
    return atom


def _span(source: Source, first: Token, last: Token) -> Span:
    line, column = first.line or 1, first.column or 1
    width = (last.end_column or 1) - column if last.end_line == line else limits.SOURCE_CHARACTERS
    return Span(source, line, column, width)


def _bad_token(source: Source, error: UnexpectedCharacters) -> TaskError:
    span = Span(source, error.line, error.column)
    if error.char in '|"':
        return mistake(span, f"this {error.char} is never closed")
    hint = "a bit-vector is written #b0101, #x5 or (_ bv5 4), and no name starts with a digit"
    return mistake(span, "this is neither a constant nor a name", hint)


def _unbalanced(source: Source, token: Token) -> TaskError:
    if token.type == "CLOSE":
        return mistake(_span(source, token, token), "this ')' closes nothing", "remove it")
    opened = []
    for each in _lark().lex(source.text):
        if each.type == "OPEN":
            opened.append(each)
        elif each.type == "CLOSE":
            opened.pop()
    span = _span(source, opened[0], opened[0])
    return mistake(span, "this '(' is never closed", "add a ')' to this command")
