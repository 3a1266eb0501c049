"""Going through a file's commands."""

from terpy.errors import did_you_mean
from terpy.language import syntax as s
from terpy.language.diagnostics import TaskError, mistake
from terpy.language.sygus.context import Context, Term
from terpy.language.sygus.expressions import Atom, Expression, Group, symbol
from terpy.language.sygus.functions import define_fun, synth_fun
from terpy.language.sygus.signatures import expect
from terpy.language.sygus.sorts import BOOL, read_sort
from terpy.language.sygus.terms import term
from terpy.language.sygus.unsupported import check_supported, refusal

FORMS = {
    "define-sort": "(define-sort NAME () SORT)",
    "declare-var": "(declare-var NAME SORT)",
    "define-fun": "(define-fun NAME ((NAME SORT) ...) SORT TERM)",
    "synth-fun": "(synth-fun NAME ((NAME SORT) ...) SORT), with any grammar before the last ')'",
    "assume": "(assume TERM)",
    "constraint": "(constraint TERM)",
    "check-synth": "(check-synth)",
}
IGNORED = ("set-logic", "set-option", "set-options", "set-info", "set-feature", "exit")
"""What a logic or a feature allows is refused where it is used."""


def run(context: Context, commands: Group) -> None:
    finished = False
    for command in commands:
        if not (isinstance(command, Group) and command and isinstance(command[0], Atom)):
            hint = "a command is in parentheses, and a comment starts with ';'"
            raise mistake(command.span, "this is not a command", hint)
        if command[0] in IGNORED:
            continue
        if finished:
            raise refusal(command.span, command[0], "incremental commands", " after 'check-synth'")
        finished = command == ["check-synth"]
        if not finished:
            _command(context, command[0], command)
    if not context.targets:
        raise mistake(commands.span, "this file has no 'synth-fun', so there is nothing to find")
    if not finished:
        hint = "add it, unless the file was cut short"
        raise mistake(commands[-1].span, "the file ends here, with no (check-synth)", hint)


def _command(context: Context, word: Atom, command: Group) -> None:
    match command:
        case ["define-sort", name, sort] | ["define-sort", name, [], sort]:
            if symbol(name) in context.sorts:
                raise mistake(name.span, f"the sort '{name}' is already declared")
            context.sorts[symbol(name)] = read_sort(sort, context.sorts)
        case ["define-sort", _, Group(), _]:
            raise refusal(command.span, word, "sorts with parameters")
        case ["declare-var", name, sort]:
            _declare_var(context, symbol(name), sort)
        case ["define-fun", name, parameters, sort, body]:
            define_fun(context, symbol(name), parameters, sort, body)
        case ["synth-fun", name, parameters, sort, *grammar] if len(grammar) <= 2:
            synth_fun(context, symbol(name), parameters, sort, *grammar)
        case ["assume" | "constraint", node]:
            formula = term(context, node)
            expect(formula, BOOL, f"the term of '{word}'")
            (context.assumptions if word == "assume" else context.constraints).append(formula)
        case _:
            raise _malformed(word)


def _declare_var(context: Context, word: Atom, written: Expression) -> None:
    sort, span = read_sort(written, context.sorts), word.span
    name = s.Name(context.names.of(word), span=span)
    context.declare(word, Term(name, sort, quantified=True))
    context.inputs.append(s.Variables("input", (name,), context.type_of(sort, span), span=span))


def _malformed(word: Atom) -> TaskError:
    if word in FORMS:
        return mistake(word.span, f"this '{word}' has the wrong form", f"write {FORMS[word]}")
    check_supported(word)
    hint = did_you_mean(word, [*FORMS, *IGNORED])
    return mistake(word.span, f"'{word}' is not a command that terpy knows", hint)
