"""A learned program as a Python module that needs nothing else.

`specialising` runs the program on what is known, with the `rules` for each kind of node, and leaves
the `residual` code for what is not. `liveness`, `inlining` and `idioms` tidy that, and the
`*_text` modules print it.
"""

from collections.abc import Mapping
from contextlib import suppress

from terpy.errors import TerpyError
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import check
from terpy.language.export.module_text import module_text
from terpy.language.export.plan import TooMuchWorkError
from terpy.language.export.specialising import specialise
from terpy.language.filling import filled_syntax
from terpy.language.types import Value, has_list, is_tensor

MOST_LINES = 2000
"""A longer module keeps all its loops and functions instead, if that makes it shorter."""


def check_exportable(program: t.Program) -> None:
    if program.nets:
        raise TerpyError("a Python module cannot hold a network; save to FILE.safetensors")
    if any(is_tensor(port.type) for port in program.inputs):
        raise TerpyError("a Python module cannot take a tensor; save to FILE.safetensors")


def python_module(
    program: t.Program, values: Mapping[t.Symbol, Value], name: str, status: str
) -> str:
    """The text of a module whose `run` does what the program does with these values."""
    check_exportable(program)
    filled, learned = _filled(program, values), {p.name: value for p, value in values.items()}
    texts = []
    for verbatim in (False, True):
        # Python's parser reports code that is nested too deeply in any of the last three ways.
        with suppress(TooMuchWorkError, SyntaxError, RecursionError, MemoryError):
            text = module_text(filled, specialise(filled, learned, verbatim), name, status)
            compile(text, "<export>", "exec", dont_inherit=True)
            if text.count("\n") <= MOST_LINES:
                return text
            texts.append(text)
    if not texts:
        raise TerpyError(
            "this program is nested too deeply for Python, which allows 20 loops inside each "
            "other; move some of it into a function, or save to FILE.terpy"
        )
    return min(texts, key=lambda text: text.count("\n"))


def _filled(program: t.Program, values: Mapping[t.Symbol, Value]) -> t.Program:
    """The filled program alone. Its params stay params, so that they keep their names."""
    declared = (unknown.symbol for unknown in program.declared_unknowns if unknown.site is None)
    params = {symbol.name for symbol in declared if not has_list(symbol.type)}
    block: list[s.Statement] = [s.AllowFaults()]
    for statement in filled_syntax(program, values):
        if isinstance(statement, s.Const) and statement.type and statement.name.text in params:
            block.append(s.Variables("param", (statement.name,), statement.type, None))
        elif not isinstance(statement, s.Section | s.Minimize | s.Example):
            block.append(statement)
    return check(tuple(block))
