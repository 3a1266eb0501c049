"""Exporting a program, and holding its module to the interpreter."""

import copy
import random
import warnings
from types import SimpleNamespace

import terpy
from terpy.language.choices import open_sizes
from terpy.language.export import python_module
from terpy.language.types import cell_count, discrete_cell, nest, shape, to_python
from terpy.verify.learned import LearnedProgram


def imported(text):
    names = {}
    with warnings.catch_warnings(action="error"):
        exec(compile(text, "<module>", "exec"), names)
    return SimpleNamespace(**names, text=text)


def exported(program):
    return imported(python_module(program.task.program, program.values, "task", "fits"))


def random_program(task, rng):
    return LearnedProgram(task, [rng.randrange(size) for size in open_sizes(task.program)])


def random_inputs(task, rng):
    def value(kind):
        cell = discrete_cell(kind)
        cells = [rng.randrange(cell.low, cell.high) for _ in range(cell_count(kind))]
        return to_python(nest(cells, shape(kind)), kind)

    return {port.name: value(port.type) for port in task.program.inputs}


def outcome(run, fault, inputs):
    """As text, in which True and 1 differ."""
    try:
        return repr(run(**inputs))
    except fault:
        return "fault"


def check_agreement(program, rng, runs=20):
    """Gives the module, with the `outcomes` that it had."""
    module = exported(program)
    module.outcomes = []
    for _ in range(runs):
        inputs = random_inputs(program.task, rng)
        before, expected = copy.deepcopy(inputs), outcome(program, terpy.Fault, inputs)
        assert outcome(module.run, module.Fault, inputs) == expected, f"{inputs}\n{module.text}"
        assert inputs == before
        module.outcomes.append(expected)
    return module


def checked(text, runs=60, **settings):
    """The module of a task, with any open unknowns at random values."""
    rng = random.Random(0)
    return check_agreement(random_program(terpy.parse(text, **settings), rng), rng, runs)


def code_of(module):
    """The lines of `run`, after its docstring and without the checks of its inputs."""
    body = module.text.partition("\ndef run(")[2].partition('\n    """\n')[2].partition("\n\n")[0]
    checks = ("_array(", "_integer(", "_boolean(", "_member(")
    return [line[4:] for line in body.splitlines() if not any(name in line for name in checks)]
