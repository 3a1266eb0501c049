"""Tasks that load, but that cannot be learned."""

import pytest

import terpy
from terpy.language.admission import check_learnable, check_sizes, has_require
from terpy.language.diagnostics import LimitError
from terpy.language.resources import SHIPPED

PORTS = "input x: int(8)\noutput y, z: int(8)\ny = choose(int(8))\nz = x\n"


def refusal(text):
    program = terpy.parse(text).program
    with pytest.raises(terpy.TaskError) as caught:
        check_learnable(program)
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.hint
    return diagnostic


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("input a: bool\ninput b: int(2 ** 64)[160_000]", 2, "20,000,000 terms"),
        ("output y: int(-1, 65536)[600_000]\ny = 0", 1, "20,000,000 terms"),
        ("input a: int(1000)[20001]", 1, "20,000,000 terms"),
        ("output y: int(1000)[20001]\ny = 0", 1, "20,000,000 terms"),
    ],
)
def test_a_declaration_that_lowering_refuses_is_refused_without_lowering(text, line, words):
    diagnostic = refusal(text)
    assert (diagnostic.span.line, words in diagnostic.message) == (line, True)
    with pytest.raises(LimitError, match=words):
        terpy.parse(text).lowered()


def test_the_leaves_of_inputs_and_open_cells_count_together():
    text = "param p: int(1000)[10001]{}\ninput a: int(1000)[10000]"
    assert refusal(text.format("")).span.line == 2
    check_learnable(terpy.parse(text.format(" = [0 for i in range(10001)]")).program)


@pytest.mark.parametrize(
    ("net", "words"),
    [
        ("tensor(8) -> bool = cnn()", "reads images"),
        ("tensor(20000) -> bool = mlp(8192)", "weights"),
        ("tensor(2000) -> int(256)[256] = mlp()", "weights"),
        ("tensor(8, 8) -> tensor(1000, 1000) = cnn()", "weights"),
    ],
)
def test_a_network_that_cannot_be_built_is_refused_unless_it_is_replaced(net, words):
    assert words in refusal(f"net f: {net}").message
    task = terpy.parse(f"net f: {net}")
    check_sizes(task.program, replaced_nets={"f"})
    with pytest.raises(terpy.TaskError, match=words):
        task.module()


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("spec: require x > 0", "assigns no output"),
        ("spec:\n    def unused(): y = 1\n    x = 1", "assigns no output"),
        ("spec: let y = (x + 3) % 8", "hides the output 'y'"),
        ("spec: let y = 3", "hides the output 'y'"),
        ("spec:\n    z = x\n    if x > 1:\n        var y: bool = 0\n        y = 1", "hides"),
        ("require y > x\nspec: let y = x", "hides the output 'y'"),
        ("input t: tensor(4)\nspec: y = x", "never assigns the tensor 't'"),
    ],
)
def test_a_spec_that_leaves_out_what_it_must_give_is_refused(spec, words):
    assert words in refusal(PORTS + spec).message


@pytest.mark.parametrize(
    "text",
    [
        PORTS + "spec: y = x",
        PORTS + "def give(): y = x\nspec: give()",
        PORTS + "spec:\n    y = x\n    if x > 1: let y = 0",
        PORTS + "spec:\n    def f():\n        let z = x\n        return z\n    y = f()",
        PORTS + "require y >= x\nspec: pass",
        "input x: int(8)\nlet a = 8 // (x + choose(0, 1))\nspec: pass",
        "input a: int(65536)\nnet f: tensor(8) -> bool",
    ],
)
def test_what_can_be_learned_is_admitted(text):
    check_learnable(terpy.parse(text).program)


def test_every_shipped_task_is_admitted():
    for path in SHIPPED.glob("*.terpy"):
        check_learnable(terpy.load(path).program)


def test_only_a_require_that_the_program_can_run_counts():
    text = PORTS + "def positive(v): require v > 0\n"
    assert has_require(terpy.parse(text + "if x > 1: positive(y)").program)
    assert not has_require(terpy.parse(text + "spec: positive(x)").program)
