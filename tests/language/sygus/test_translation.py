"""The task that a SyGuS file becomes, and the response that its result gives."""

import pickle

import pytest

import terpy
from terpy.language import syntax as s
from terpy.language.diagnostics import Source
from terpy.language.sygus.expressions import read, written
from terpy.language.sygus.response import definition

WORD = "(_ BitVec 4)"
VARIABLES = f"(declare-var x {WORD}) (declare-var y {WORD})"


def synth_fun(productions="x #x1 (bvadd S S) (bvand S S) (bvnot S)", name="f"):
    return f"(synth-fun {name} ((x {WORD})) {WORD} ((S {WORD})) ((S {WORD} ({productions}))))"


@pytest.fixture
def load(tmp_path):
    def loaded(*lines):
        (tmp_path / "problem.sl").write_text("\n".join([*lines, "(check-synth)"]))
        task = terpy.load(tmp_path / "problem.sl")
        assert terpy.parse(task.source).program.syntax == task.program.syntax
        return task

    return loaded


def bodies(task):
    (definitions,) = read(Source("response", terpy.solve(task, threads=1).response))
    return [written(definition[4]) for definition in definitions]


def test_an_equation_with_a_reference_becomes_an_output_and_a_spec(load):
    reference = f"(define-fun double ((x {WORD})) {WORD} (bvshl x #x1))"
    task = load(
        reference, synth_fun("x (bvadd S S)"), VARIABLES, "(constraint (= (double y) (f y)))"
    )
    assert task.source.startswith("type BitVec4 = int(2 ** 4)\ninput y: BitVec4\noutput result")
    assert "    S: BitVec4 = choose(x, bvadd(S, S))\n" in task.source
    assert task.source.endswith("result = f(y)\n\nspec:\n    result = double(y)\n")
    assert bodies(task) == ["(bvadd x x)"]


def test_equations_of_constants_become_examples(load):
    constraints = "(constraint (and (= (f #x1) #xE) (= (_ bv5 4) (f #b1010))))"
    task = load(synth_fun(), VARIABLES, constraints)
    assert task.program.examples == ({"x": 1, "result": 14}, {"x": 10, "result": 5})
    assert task.program.spec is None
    assert bodies(task) == ["(bvnot x)"]


def test_examples_of_several_functions(load):
    functions = synth_fun("x (bvnot x)"), synth_fun("x (bvneg x)", "g"), "(synth-fun p () Bool)"
    task = load(*functions, "(constraint (and (= (f #x1) #x1) (= (g #x1) #xF) p))")
    assert len(task.program.examples) == 3
    assert bodies(task)[:2] == ["x", "(bvneg x)"]


@pytest.mark.parametrize(
    ("constraints", "body"),
    [
        ("(constraint (bvuge (f x) x)) (constraint (distinct (f #x1) #x1))", "(bvor x #x2)"),
        ("(constraint (= (f #x0) #x0)) (constraint (= (f (f x)) x)) (constraint (= (f #x1) #xF))",
         "(bvneg x)"),
        ("(constraint (let ((z (bvnot x))) (= (f z) (bvadd x #x1))))", "(bvneg x)"),
        ("(constraint (= (f #x1) (bvnot #x0)))", "(bvneg x)"),
        ("(constraint (bvugt (f #x1) #x7))", "(bvneg x)"),
        ("(constraint (= (f x) (bvadd x #x2))) (assume (bvult x #x2))", "(bvor x #x2)"),
        ("(assume (= x y)) (assume (= y #x1)) (constraint (bvslt (f x) y))", "(bvneg x)"),
        ("(assume (distinct (f x) x)) (constraint false)", "x"),
        (f"(define-fun ok ((z {WORD})) Bool (= (f z) y)) (constraint (=> (= x y) (ok x)))", "x"),
    ],
)  # fmt: skip
def test_other_constraints_have_their_one_solution(load, constraints, body):
    assert bodies(load(synth_fun("x (bvneg x) (bvor x #x2)"), VARIABLES, constraints)) == [body]


def test_no_constraint_or_an_assumption_that_never_holds_allows_anything(load):
    assert bodies(load(synth_fun("x"))) == ["x"]
    never = "(assume (distinct x x)) (constraint (= (f x) #x0))"
    assert bodies(load(synth_fun("x"), VARIABLES, never)) == ["x"]


@pytest.mark.parametrize("constraint", ["(= (f x) (bvneg x))", "false"])
def test_a_problem_with_no_solution_gets_no_definition(load, constraint):
    problem = VARIABLES, f"(constraint {constraint})"
    assert terpy.solve(load(synth_fun("x #x1"), *problem)).response == "infeasible"
    assert terpy.solve(load(synth_fun("x (bvand S S)"), *problem), steps=50).response == "fail"


def layered(*rules):
    lines = (f"({name} {WORD} ({rule}))" for name, rule in zip("ABC", rules, strict=False))
    return f"(synth-fun f ((x {WORD})) {WORD} ({' '.join(lines)}))"


@pytest.mark.parametrize(
    ("rules", "limit"),
    [
        ([f"x #x1 (Constant {WORD})"], 0),
        (["x (bvadd B (bvnot B))", "C (bvneg x)", "(bvor x x) B"], 3),
        (["(bvadd B B)", "(bvadd C C)", "(bvnot x)"], 7),
        (["(bvadd B B B)", "(bvadd C C)", "(bvnot x)"], None),
        (["x B", "C", "(bvnot A)"], None),
    ],
)
def test_only_a_small_finite_grammar_gets_a_limit(load, rules, limit):
    assert load(layered(*rules)).program.grammars[0].limit == limit


def test_the_limit_leaves_room_for_the_largest_expression(load):
    function = layered("(bvadd B C)", "x (bvnot x)", "x (bvmul x x)")
    constraint = "(constraint (= (f x) (bvadd (bvmul x x) (bvnot x))))"
    assert bodies(load(function, VARIABLES, constraint)) == ["(bvadd (bvnot x) (bvmul x x))"]


@pytest.mark.parametrize(
    "production",
    [
        "(bvadd x (_ bv1 4) #b0010)",
        "(ite (and (= #b01 #b01) (or true) (=> false false (bvult x #xA))) x #xA)",
        "(concat #b1 ((_ extract 2 1) x) (bvredor x))",
        "(|my fun| one x)",
    ],
)
def test_a_production_comes_back_as_it_was_written(load, production):
    macros = f"(define-fun one () Bool true) (define-fun |my fun| ((p Bool) (y {WORD})) {WORD} y)"
    assert bodies(load(macros, synth_fun(production))) == [production]


def test_any_constant_and_any_variable(load):
    task = load(
        "(define-sort W () (_ BitVec 3)) (declare-var x W)",
        "(synth-fun f ((p Bool) (y W)) W ((S W) (V W) (C W))",
        "  ((S W ((bvxor V C))) (V W ((Variable W))) (C W ((Constant W)))))",
        "(constraint (= (f true x) (bvxor x #b101)))",
    )
    response = "(\n(define-fun f ((p Bool) (y W)) W (bvxor y #b101))\n)"
    assert terpy.solve(task).response == response


def test_version_1(load):
    task = load(
        '(set-logic BV) (set-options ((samples "0"))) (define-sort W (BitVec 4))',
        "(synth-fun f ((x (BitVec 4))) W",
        "  ((Other W (#x0)) (Start W ((bvsub (Constant W) (InputVariable W))))))",
        "(constraint (= (f #x1) #x6))",
    )
    response = "(\n(define-fun f ((x (BitVec 4))) W (bvsub #x7 x))\n)"
    assert terpy.solve(task).response == response


@pytest.mark.parametrize(
    "name",
    ["if", "choose", "bool", "limit", "_", "result", "bvnot_2", "x!1", "|a (b);|", "é", "||"],
)
def test_any_symbol_comes_back(load, name):
    name = name.replace("_", "|_|") if name == "_" else name
    function = f"(synth-fun f.g (({name} Bool)) Bool ((in Bool)) ((in Bool ({name} (not in)))))"
    task = load(function, f"(declare-var {name} Bool) (constraint (xor {name} (|f.g| {name})))")
    assert terpy.solve(task).response == f"(\n(define-fun f.g (({name} Bool)) Bool (not {name}))\n)"


def test_a_grammar_may_call_an_earlier_function(load):
    functions = synth_fun("x (bvneg x)"), synth_fun("(bvnot (f x))", "g")
    task = load(*functions, VARIABLES, "(constraint (= (g x) (bvsub x #x1)))")
    assert bodies(task) == ["(bvneg x)", "(bvnot (f x))"]


def test_the_default_grammar_knows_nothing_of_the_reference(load):
    task = load(
        "(define-fun low ((x (_ BitVec 3))) (_ BitVec 2) ((_ extract 1 0) x))",
        "(synth-fun f ((x (_ BitVec 3)) (Word2 Bool)) (_ BitVec 2))",
        "(declare-var x (_ BitVec 3)) (declare-var p Bool) (constraint (= (f x p) (low x)))",
    )
    assert "def bvadd_2(a, b)" in task.source and "def bvadd_3(a, b)" in task.source
    (grammar,) = (node for node in task.program.syntax if isinstance(node, s.Grammar))
    assert s.Name("low") not in s.walk(grammar)
    assert bodies(task) == ["((_ extract 1 0) x)"]


def test_deep_and_long_terms(load):
    deep = f"{'(bvnot ' * 401}x{')' * 401}"
    doubling = "(let ((x (bvand x x))) " * 600 + "x" + ")" * 600
    long = f"(bvor{' x' * 200})"
    constraint = f"(constraint (= (f x) (bvxor {deep} {doubling} {long})))"
    assert bodies(load(synth_fun("x (bvnot x)"), VARIABLES, constraint)) == ["(bvnot x)"]


def test_a_body_that_would_double_at_each_level_is_written_with_lets(load):
    responder, body = load(synth_fun()).responder, s.Name("x")
    for _ in range(80):
        body = s.Call(s.Name("bvadd"), (body, body))
    text = definition(responder.targets["f"], responder.functions, body)
    assert text.count("(let ") == 79 and text.count("bvadd") == 80
    load(text, synth_fun(name="g"))


def test_a_result_keeps_its_response_through_pickling(load):
    result = terpy.solve(load(synth_fun("x (bvnot x)"), "(constraint (= (f #x1) #xE))"))
    assert "(bvnot x))" in pickle.loads(pickle.dumps(result)).response
    assert terpy.solve("full_adder").response is None


def test_the_public_problems_load(real_data):
    for folder in (real_data / "sygus").glob("*/"):
        for path in sorted(folder.glob("*.sl"))[::20]:
            program = terpy.load(path).program
            assert len(program.outputs) == 1 and (program.spec or program.examples)
