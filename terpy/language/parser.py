"""Source text to a syntax tree."""

import re
import threading
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from importlib.util import cache_from_source
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from terpy.errors import did_you_mean
from terpy.language import limits
from terpy.language import syntax as s
from terpy.language.builder import Builder
from terpy.language.diagnostics import Diagnostic, Source, Span, TaskError, too_large
from terpy.language.tokens import KEYWORDS, Layout, LayoutError

MOST_SYNTAX_ERRORS = 8
WRAPPER = "let _ = "
CHARACTER_HINTS = {
    "/": "integers divide with //",
    ".": "values are whole numbers, and have no attributes",
    "!": "write 'not'",
    ";": "put each statement on its own line",
    "{": "arrays use [ ], and blocks use indentation",
    '"': "close the string on the same line",
    "'": "close the string on the same line",
}
TOKEN_NAMES = {
    "$END": "end",
    "_NEWLINE": "end of line",
    "_INDENT": "indent",
    "_DEDENT": "end of block",
}

# Layout keeps its state in the parser.
_parsing = threading.Lock()


@cache
def _lark() -> Lark:
    grammar = files("terpy").joinpath("grammars", "terpy.lark").read_text(encoding="utf-8")
    # Beside the bytecode, which is trusted alike. Lark does without if it cannot write there.
    tables = Path(cache_from_source(__file__) + ".lark")
    with suppress(OSError):
        tables.parent.mkdir(exist_ok=True)
    return Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        postlex=Layout(),
        start="file",
        propagate_positions=True,
        cache=str(tables),
    )


def parse_file(text: str, name: str) -> s.Block:
    """Parse a whole file, or raise a TaskError with its syntax errors."""
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    source = Source(name, text)
    if len(text) > limits.SOURCE_CHARACTERS:
        message = f"the file is longer than {limits.SOURCE_CHARACTERS:,} characters"
        raise too_large(Span(source, 1, 1), message, 'move examples out: examples "data.csv"')

    lines, errors = list(source.lines), list[Diagnostic]()
    while len(errors) < MOST_SYNTAX_ERRORS:
        result = _parse("\n".join([*lines, ""]), Span(source, 1, 1))
        if not isinstance(result, Diagnostic):
            if errors:
                break
            block: s.Block = Builder(Span(source, 1, 1), parse_expression).build(result)
            return block
        if errors and result.span.line <= errors[-1].span.line:
            break
        errors.append(result)
        if not _stand_in(lines, result.span.line):
            break
    raise TaskError(errors)


def parse_expression(text: str, origin: Span) -> s.Expression:
    """Parse an expression whose first character is at `origin`."""
    # A second start rule would double the time to build the parser.
    shifted = replace(origin, column=origin.column - len(WRAPPER))
    result = _parse(WRAPPER + text.replace("\n", " ") + "\n", shifted)
    if isinstance(result, Diagnostic):
        raise TaskError([result])
    statement: s.Let = Builder(shifted, parse_expression).build(result)[0]
    return statement.value


def _parse(text: str, origin: Span) -> Tree[Token] | Diagnostic:
    def at(line: int | None, column: int | None, width: int = 1) -> Span:
        line = min(origin.line + (line or 1) - 1, len(origin.source.lines))
        return Span(origin.source, line, origin.column + (column or 1) - 1, width)

    try:
        with _parsing:
            return _lark().parse(text)
    except LayoutError as error:
        line, column, message, hint = error.args
        return Diagnostic(at(line, column), message, hint)
    except UnexpectedCharacters as error:
        hint = CHARACTER_HINTS.get(error.char, "remove it, or start a comment with #")
        return Diagnostic(at(error.line, error.column), f"unexpected {error.char!r}", hint)
    except UnexpectedToken as error:
        token = error.token
        if token.type == "_INDENT":
            span = at(token.end_line, token.end_column)
            return Diagnostic(span, "unexpected indent", "only a line ending in ':' opens a block")
        span = at(token.line, token.column, len(token.split("\n")[0]))
        found = TOKEN_NAMES.get(token.type, repr(token[:40]))
        return Diagnostic(span, f"unexpected {found}", _expectation(error.expected, span.excerpt))


def _expectation(expected: set[str], line: str) -> str:
    first = re.match(r"\s*(\w+) +\w", line)
    if first and first[1] not in KEYWORDS and (hint := did_you_mean(first[1], KEYWORDS)):
        return hint
    if line.lstrip().startswith("while ") and " limit " not in line:
        return "a loop needs a bound: while CONDITION limit N:"
    if "_INDENT" in expected:
        return "the line before needs an indented block under it"
    if "NUMBER" in expected:
        return "expected a statement" if "PASS" in expected else "expected an expression"
    opens_block = re.match(r"\s*(if|elif|else|for|while|with|def|match|case)\b", line)
    if opens_block and ":" not in line and "COLON" in expected:
        return "expected ':'"
    if re.match(r"\s*(el)?if\b", line) and re.search(r"[^=!<>]=[^=].*:", line):
        return "compare with '=='"
    if len(expected) > 8:
        return "expected an operator, a ',' or the end of the expression"
    return "expected " + " or ".join(sorted(map(_describe, expected)))


def _describe(terminal: str) -> str:
    if terminal in TOKEN_NAMES:
        return "the " + TOKEN_NAMES[terminal]
    pattern = _lark().get_terminal(terminal).pattern
    return repr(pattern.value) if pattern.type == "str" else f"a {terminal.lower()}"


def _stand_in(lines: list[str], number: int) -> bool:
    """Swap a bad line for a good one of the same kind, so that later errors can be found too."""
    line = lines[number - 1]
    margin = line[: len(line) - len(line.lstrip())]
    following = next((later for later in lines[number:] if later.split("#")[0].strip()), "")
    body = "" if following.startswith((margin + " ", margin + "\t")) else " pass"
    word = re.match(r"\s*(\w*)", line)
    headers = {"case": "case _:", "elif": "elif true:", "else": "else:", "match": "match 0:"}
    if word and word[1] in headers:
        lines[number - 1] = margin + headers[word[1]] + body
    else:
        lines[number - 1] = margin + "if true:" + body
    # Inside brackets that span lines there is no safe stand-in.
    above = "\n".join(earlier.split("#")[0] for earlier in lines[:number])
    return above.count("(") + above.count("[") == above.count(")") + above.count("]")
