"""What is outside bit-vectors and Booleans is refused by name, and each mistake with its line."""

import pytest

import terpy
from terpy.language.diagnostics import LimitError, TaskError

HEADER = "(synth-fun f ((x (_ BitVec 4))) (_ BitVec 4))\n(declare-var x (_ BitVec 4))\n"


def grammar(productions):
    return f"(synth-fun g ((p Bool)) Bool ((B Bool)) ((B Bool ({productions}))))"


def error_in(tmp_path, text, kind=TaskError):
    (tmp_path / "bad.sl").write_text(text)
    with pytest.raises(kind) as raised:
        terpy.load(tmp_path / "bad.sl")
    return raised.value.diagnostics[0]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("(declare-var n Int)", "Int"),
        ("(declare-var n Real)", "Real"),
        ("(define-sort S () String)", "String"),
        ("(declare-var n (Array Bool Bool))", "Array"),
        ("(declare-var n (_ FloatingPoint 8 24))", "FloatingPoint"),
        ("(define-sort E (Enum (A B)))", "Enum"),
        ("(define-sort P (X) X)", "define-sort"),
        ("(declare-datatype C ((red)))", "declare-datatype"),
        ("(declare-fun u (Bool) Bool)", "declare-fun"),
        ("(constraint (= x 3))", "3"),
        ("(constraint (= x -1.5))", "-1.5"),
        ('(constraint (= x "a""b"))', '"a""b"'),
        ("(constraint (<= (f x) x))", "<="),
        ("(constraint (= (bv2nat x) x))", "bv2nat"),
        ("(constraint (= ((_ int2bv 4) x) x))", "int2bv"),
        ("(constraint (str.contains x x))", "str.contains"),
        ("(constraint (select x x))", "select"),
        ("(constraint (forall ((y Bool)) y))", "forall"),
        ("(constraint (not (exists ((y Bool)) y)))", "exists"),
        ("(synth-inv i ((y Bool)))", "synth-inv"),
        ("(inv-constraint i pre trans post)", "inv-constraint"),
        ("(declare-oracle-fun o binary (Bool) Bool)", "declare-oracle-fun"),
        ("(oracle-constraint-io f binary)", "oracle-constraint-io"),
        ("(declare-weight w)", "declare-weight"),
        (grammar("(! p :weight 2)"), ":weight"),
        ("(optimize-synth ((f x)))", "optimize-synth"),
        ("(chc-constraint () true true)", "chc-constraint"),
        ("(define-fun-rec r () Bool r)", "define-fun-rec"),
        ("(define-fun r ((p Bool)) Bool (r p))", "r"),
        (grammar("p (g B)"), "g"),
        (grammar("(let ((z Bool B)) z)"), "let"),
        (grammar("(LocalVariable Bool)"), "LocalVariable"),
        ("(check-synth) (constraint true)", "constraint"),
    ],
)
def test_refused_by_name(tmp_path, line, name):
    error = error_in(tmp_path, f"{HEADER}{line}\n(check-synth)")
    assert error.span.line == 3
    assert error.message.startswith(f"'{name}'") and "is not supported" in error.message


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("(constraint (= (f x) x)", "this '(' is never closed"),
        ("(constraint (= (f x) x)))", "this ')' closes nothing"),
        ("(declare-var |y Bool)", "this | is never closed"),
        ("(constraint (= x #x1G))", "neither a constant nor a name"),
        ("constraint", "this is not a command"),
        ("(constrain true)", "did you mean 'constraint'?"),
        ("(declare-var y)", "write (declare-var NAME SORT)"),
        ("(declare-var #b1 Bool)", "expected a name"),
        ("(declare-var x Bool)", "'x' is already declared"),
        ("(declare-var y bool)", "did you mean 'Bool'?"),
        ("(declare-var y (_ BitVec 0))", "at least one bit"),
        ("(constraint (f x))", "must be Bool, but this is (_ BitVec 4)"),
        ("(constraint (= (f x) #x01))", "must be (_ BitVec 4), but this is (_ BitVec 8)"),
        ("(constraint (= (f true) x))", "operand 1 of 'f' must be (_ BitVec 4)"),
        ("(constraint (= (f x x) x))", "'f' takes 1 operand, not 2"),
        ("(constraint (= (bvsub x x x) x))", "'bvsub' takes 2 operands, not 3"),
        ("(constraint (bvult true false))", "must be a bit-vector"),
        ("(constraint (ite #b1 true false))", "the condition of 'ite' must be Bool"),
        ("(constraint (= (bvaddd x x) x))", "did you mean 'bvadd'?"),
        ("(constraint (= (signed x) x))", "'signed' is not declared"),
        ("(constraint (x x))", "'x' cannot be applied"),
        ("(constraint (= ((_ extract 4 1) x) x))", "needs 4 > HIGH >= LOW"),
        ("(constraint (= (extract x) x))", "'extract' takes 2 numerals, not 0"),
        ("(constraint (let ((y x) (y x)) true))", "'y' is declared twice"),
        ("(constraint (and (let ((y true)) y) y))", "'y' is not declared"),
        ("(constraint ())", "this is not a term"),
        ("(define-fun g () Bool x)", "the body of 'g' must be Bool"),
        (grammar("#b1"), "each production of 'B' must be Bool"),
        (grammar("(= x x)"), "cannot depend on a 'declare-var'"),
        (grammar(""), "nothing to choose from"),
        ("(synth-fun g () Bool ((A Bool)) ((B Bool (true))))", "those of the rules below"),
        ("(synth-fun g () Bool ((Start (BitVec 1) (#b1))))", "the start symbol must be Bool"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, line, said):
    error = error_in(tmp_path, f"{HEADER}{line}\n(check-synth)")
    assert error.span.line == 3 and said in str(error)


def test_a_file_that_is_empty_or_cut_short(tmp_path):
    assert "no 'synth-fun'" in error_in(tmp_path, "; nothing\n").message
    assert "no (check-synth)" in error_in(tmp_path, HEADER).message


@pytest.mark.parametrize(
    "line",
    [
        "(declare-var y (_ BitVec 2049))",
        f"(declare-var y (_ BitVec {'9' * 5000}))",
        "(constraint (= x ((_ repeat 1000000000000) x)))",
        f"(constraint (distinct{' x' * 201}))",
        f"(constraint {'(not ' * 5000}true{')' * 5000})",
        f"(constraint {'(let ((y ' * 5000}true{')) y)' * 5000})",
        grammar(f"{'(not ' * 60}B{')' * 60}"),
        ";" * 2_000_000,
    ],
    ids=range(8),
)
def test_past_a_limit(tmp_path, line):
    error_in(tmp_path, f"{HEADER}{line}\n(check-synth)", LimitError)
