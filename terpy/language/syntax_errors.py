"""Saying what is wrong at the place where parsing stopped."""

import re
from dataclasses import dataclass

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from terpy.errors import did_you_mean
from terpy.language.python_forms import PYTHON_FORMS, Enclosure
from terpy.language.tokens import KEYWORDS

STRING_OR_COMMENT = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
PARTNERS = {"(": ")", "[": "]"}
OPERAND_BEFORE = re.compile(r"""(?:\b(?!(?:and|or|not|in|if|else|return)\b)\w+|[)\]"'])\s*$""")
LONGEST_SEARCHED = 400
"""Characters of a statement searched for Python's forms, whose patterns take polynomial time."""
MOST_LISTED = 8
"""The most tokens that a hint lists as expected. There are more only inside an expression."""
TOKEN_NAMES = {
    "$END": "end",
    "_NEWLINE": "end of line",
    "_INDENT": "indent",
    "_DEDENT": "end of block",
}
PATTERN_NAMES = {"NAME": "a name", "STRING": "a string", "TEMPLATE": "an f-string"}


@dataclass(frozen=True)
class Explanation:
    start: int
    """An offset into the text, as is the end."""
    end: int
    message: str
    hint: str


def explain(error: UnexpectedCharacters | UnexpectedToken, text: str, parser: Lark) -> Explanation:
    if isinstance(error, UnexpectedToken) and error.token.type == "_INDENT":
        end = error.token.end_pos or 0
        return Explanation(end, end, "unexpected indent", "only a line ending in ':' opens a block")
    code, stop = blanked(text), error.pos_in_stream or 0
    line = code[code.rfind("\n", 0, stop) + 1 :].partition("\n")[0]
    if isinstance(error, UnexpectedCharacters):
        quote = error.char in "\"'"
        hint = "close it on the same line" if quote else "remove it, or start a comment with #"
        plain = Explanation(stop, stop + 1, f"unexpected {error.char!r}", hint)
    else:
        plain = _unexpected(error.token, _expectation(parser, error.expected, line))
        # The end of the text borrows the place of the last token.
        stop = len(code) - 1 if error.token.type == "$END" else stop
    start, opened = _statement_at(code, stop)
    return _never_closed(code, stop, opened) or _python_form(code, start, stop, opened) or plain


def blanked(text: str) -> str:
    """The text with spaces for its comments and for the insides of its strings."""

    def blank(found: re.Match[str]) -> str:
        quote = found[0][0].strip("#")
        return quote + " " * (len(found[0]) - 2 * len(quote)) + quote

    return STRING_OR_COMMENT.sub(blank, text)


def _statement_at(code: str, stop: int) -> tuple[int, list[int]]:
    """Where the statement around `stop` starts, and where the brackets open there were opened."""
    start, opened = 0, []
    for found in re.finditer(r"[][()\n]", code[:stop]):
        if found[0] in PARTNERS:
            opened.append(found.start())
        elif found[0] != "\n":
            opened.pop()
        elif not opened:
            start = found.end()
    return start, opened


def _never_closed(code: str, stop: int, opened: list[int]) -> Explanation | None:
    """The innermost of the open brackets that has no partner in the rest of the text."""
    if not opened or code[stop] in "\"'" or code.startswith(PARTNERS[code[opened[-1]]], stop):
        return None
    waiting, inner = list(opened), 0
    for found in re.finditer(r"[][()]", code[stop:]):
        if found[0] in PARTNERS or inner:
            inner += 1 if found[0] in PARTNERS else -1
        elif found[0] != PARTNERS[code[waiting[-1]]]:
            break
        else:
            waiting.pop()
            if not waiting:
                return None
    bracket = code[waiting[-1]]
    message, hint = f"this '{bracket}' is never closed", f"close it with '{PARTNERS[bracket]}'"
    return Explanation(waiting[-1], waiting[-1] + 1, message, hint)


def _python_form(code: str, start: int, stop: int, opened: list[int]) -> Explanation | None:
    start = max(start, stop - LONGEST_SEARCHED)
    rest = code[stop : stop + LONGEST_SEARCHED].partition("\n")[0]
    statement = code[start:stop].replace("\n", " ") + rest + "\n"
    enclosure = _enclosure(code, opened)
    for form in PYTHON_FORMS:
        if not form.within or enclosure in form.within:
            for found in re.finditer(form.pattern, statement):
                if found.start() <= stop - start < found.end():
                    first, last = found.span(1 if found.lastindex else 0)
                    return Explanation(start + first, start + last, form.message, form.hint)
    return None


def _enclosure(code: str, opened: list[int]) -> Enclosure:
    if not opened:
        return "none"
    before = code[max(0, opened[-1] - LONGEST_SEARCHED) : opened[-1]].rpartition("\n")[2]
    if code[opened[-1]] == "(":
        return "call" if OPERAND_BEFORE.search(before) else "group"
    return "index" if OPERAND_BEFORE.search(before) else "array"


def _unexpected(token: Token, hint: str) -> Explanation:
    start, found = token.start_pos or 0, TOKEN_NAMES.get(token.type, repr(token[:40]))
    return Explanation(start, start + len(token.partition("\n")[0]), f"unexpected {found}", hint)


def _expectation(parser: Lark, expected: set[str], line: str) -> str:
    first = re.match(r"\s*(\w+)(?: +\w|:\s*$)", line)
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
    if len(expected) > MOST_LISTED:
        return "expected an operator, a ',' or the end of the expression"
    if "ELSE" in expected:
        return "expected 'else': 'a if c else b' needs both sides"
    if "UPDATE" in expected:
        return "a value alone is not a statement; assign it with '=', or test it with 'require'"
    # The parser's table merges states, and so expects a closing bracket where none is open.
    possible = expected if "(" in line else expected - {"RPAR"}
    return "expected " + " or ".join(
        sorted({_describe(parser, name) for name in possible or expected})
    )


def _describe(parser: Lark, terminal: str) -> str:
    if terminal in TOKEN_NAMES:
        return "the " + TOKEN_NAMES[terminal]
    pattern = parser.get_terminal(terminal).pattern
    return (
        repr(pattern.value) if pattern.type == "str" else PATTERN_NAMES.get(terminal, "an operator")
    )
