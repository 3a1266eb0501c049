"""cvc5 as a rival on SyGuS files, and z3 as the judge of every answer.

Nothing here uses terpy's own reader, so a mistake in that cannot pass its own check.
Run as a script, this is cvc5's command line: it prints the response for one file.
"""

import re
import sys
from functools import cache
from pathlib import Path

Term = str | tuple["Term", ...]


def read(text: str) -> tuple[Term, ...]:
    stack: list[list[Term]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text)):
        if token == "(":
            stack.append([])
        else:
            item = tuple(stack.pop()) if token == ")" else token
            stack[-1].append(item)
    return tuple(stack[0])


def write(term: Term) -> str:
    return term if isinstance(term, str) else f"({' '.join(map(write, term))})"


def version_2(path: Path) -> list[Term]:
    """Version 1 writes `(BitVec n)`, and does not declare a grammar's nonterminals first."""
    commands = read(re.sub(r"\(\s*BitVec", "(_ BitVec", path.read_text()))
    return [
        (*command[:4], tuple(rule[:2] for rule in command[4]), command[4])
        if command[0] == "synth-fun" and len(command) == 5
        else command
        for command in commands
    ]


def size(term: Term) -> int:
    """The operators and operands of an expression, written out as a tree."""
    return 1 if isinstance(term, str) else 1 + sum(map(size, term[1:]))


def without_lets(term: Term, bound: dict[Term, Term]) -> Term:
    if isinstance(term, str):
        return bound.get(term, term)
    if term[0] == "let":
        return without_lets(term[2], bound | {n: without_lets(v, bound) for n, v in term[1]})
    return tuple(without_lets(part, bound) for part in term)


def is_in_grammar(body: Term, rules: tuple[Term, ...]) -> bool:
    productions = {name: alternatives for name, _, alternatives in rules}

    @cache
    def derives(pattern: Term, term: Term) -> bool:
        if pattern in productions:
            return any(derives(alternative, term) for alternative in productions[pattern])
        if isinstance(pattern, str) or isinstance(term, str):
            return _value(pattern) == _value(term)
        return len(pattern) == len(term) and all(map(derives, pattern, term))

    return derives(rules[0][0], body)


def _value(term: Term) -> object:
    is_literal = isinstance(term, str) and term.startswith("#")
    return int(term.replace("#", "0"), 0) if is_literal else term


def checked_size(path: Path, response: str) -> int:
    """The size of an answer. Fails unless it is in the grammar, and z3 proves the constraints."""
    import z3

    ((definition,),), commands = read(response), version_2(path)
    body, script, constraints = without_lets(definition[4], {}), [], []
    for command in commands:
        match command[0]:
            case "synth-fun":
                assert definition[1:4] == command[1:4], "the answer has another signature"
                assert is_in_grammar(body, command[5]), "the answer is not in the grammar"
                script.append(definition)
            case "define-fun":
                script.append(command)
            case "declare-var":
                script.append(("declare-const", *command[1:]))
            case "constraint":
                constraints.append(command[1])
    solver = z3.Solver()
    solver.from_string("".join(map(write, [*script, ("assert", ("not", ("and", *constraints)))])))
    assert solver.check() == z3.unsat, "the answer is wrong"
    return size(body)


def run_cvc5(path: Path) -> None:
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("sygus", "true")
    solver.setOption("incremental", "false")
    parser, text = cvc5.InputParser(solver), "\n".join(map(write, version_2(path)))
    parser.setStringInput(cvc5.InputLanguage.SYGUS_2_1, text, path.name)
    while not (command := parser.nextCommand()).isNull():
        print(command.invoke(solver, parser.getSymbolManager()), end="")


if __name__ == "__main__":
    run_cvc5(Path(sys.argv[1]))
