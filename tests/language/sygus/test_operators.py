"""Each operator's function, against SMT-LIB's definition of it on strings of bits."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import terpy
from terpy.language.interpreter import Interpreter
from terpy.language.sygus import meanings
from terpy.language.types import Int


def natural(a):
    return int(a, 2)


def integer(a):
    return natural(a) - int(a[0]) * 2 ** len(a)


def word(value, like):
    return format(value % 2 ** len(like), f"0{len(like)}b")


def bitwise(table):
    return lambda a, b: "".join(table[natural(x + y)] for x, y in zip(a, b, strict=True))


def neg(a):
    return word(-natural(a), a)


def udiv(a, b):
    return word(natural(a) // natural(b), a) if natural(b) else "1" * len(a)


def urem(a, b):
    return word(natural(a) % natural(b), a) if natural(b) else a


def sdiv(a, b):
    return {
        "00": udiv(a, b),
        "10": neg(udiv(neg(a), b)),
        "01": neg(udiv(a, neg(b))),
        "11": udiv(neg(a), neg(b)),
    }[a[0] + b[0]]


def srem(a, b):
    return {
        "00": urem(a, b),
        "10": neg(urem(neg(a), b)),
        "01": urem(a, neg(b)),
        "11": neg(urem(neg(a), neg(b))),
    }[a[0] + b[0]]


def shifted_in(fill, a, b):
    return fill * min(natural(b), len(a))


def overflows(value, like):
    return integer(word(value, like)) != value


UNARY = {
    "bvnot": lambda a: a.translate(str.maketrans("01", "10")),
    "bvneg": neg,
    "bvredor": lambda a: max(a),
    "bvredand": lambda a: min(a),
    "bvnego": lambda a: overflows(-integer(a), a),
    "(_ extract 0 0)": lambda a: a[-1],
    "(_ zero_extend 0)": lambda a: a,
    "(_ zero_extend 2)": lambda a: "00" + a,
    "(_ sign_extend 3)": lambda a: a[0] * 3 + a,
    "(_ repeat 3)": lambda a: a * 3,
    "(_ rotate_left 0)": lambda a: a,
    "(_ rotate_left 5)": lambda a: (a * 6)[5:][: len(a)],
    "(_ rotate_right 1)": lambda a: a[-1] + a[:-1],
}
BINARY = {
    "bvand": bitwise("0001"),
    "bvor": bitwise("0111"),
    "bvxor": bitwise("0110"),
    "bvnand": bitwise("1110"),
    "bvnor": bitwise("1000"),
    "bvxnor": bitwise("1001"),
    "bvadd": lambda a, b: word(natural(a) + natural(b), a),
    "bvsub": lambda a, b: word(natural(a) - natural(b), a),
    "bvmul": lambda a, b: word(natural(a) * natural(b), a),
    "bvudiv": udiv,
    "bvurem": urem,
    "bvsdiv": sdiv,
    "bvsrem": srem,
    "bvsmod": lambda a, b: word(integer(a) % integer(b), a) if natural(b) else a,
    "bvshl": lambda a, b: (a + shifted_in("0", a, b))[-len(a) :],
    "bvlshr": lambda a, b: (shifted_in("0", a, b) + a)[: len(a)],
    "bvashr": lambda a, b: (shifted_in(a[0], a, b) + a)[: len(a)],
    "bvcomp": lambda a, b: "01"[a == b],
    "concat": lambda a, b: a + b,
    "=": lambda a, b: a == b,
    "distinct": lambda a, b: a != b,
    "bvult": lambda a, b: a < b,
    "bvule": lambda a, b: a <= b,
    "bvugt": lambda a, b: a > b,
    "bvuge": lambda a, b: a >= b,
    "bvslt": lambda a, b: integer(a) < integer(b),
    "bvsle": lambda a, b: integer(a) <= integer(b),
    "bvsgt": lambda a, b: integer(a) > integer(b),
    "bvsge": lambda a, b: integer(a) >= integer(b),
    "bvuaddo": lambda a, b: (natural(a) + natural(b)).bit_length() > len(a),
    "bvumulo": lambda a, b: (natural(a) * natural(b)).bit_length() > len(a),
    "bvusubo": lambda a, b: natural(a) - natural(b) < 0,
    "bvsaddo": lambda a, b: overflows(integer(a) + integer(b), a),
    "bvssubo": lambda a, b: overflows(integer(a) - integer(b), a),
    "bvsmulo": lambda a, b: overflows(integer(a) * integer(b), a),
    "bvsdivo": lambda a, b: integer(b) == -1 and overflows(-integer(a), a),
}
WORDS = {f"({name} a)": (meaning, "a") for name, meaning in UNARY.items()}
WORDS |= {f"({name} a b)": (meaning, "ab") for name, meaning in BINARY.items()}


def values_of(width):
    return [False, True] if width is None else [word(n, "0" * width) for n in range(2**width)]


def sort_of(value):
    return "Bool" if isinstance(value, bool) else f"(_ BitVec {len(value)})"


def number(value):
    return int(value) if isinstance(value, bool) else natural(value)


def check(path, term, meaning, cases):
    """The term is the spec's side of an equation, so it is the value that the spec assigns."""
    result, declared = meaning(*cases[0]), zip("abc", map(sort_of, cases[0]), strict=False)
    sort, literal = sort_of(result), "true" if isinstance(result, bool) else f"#b{result}"
    path.write_text(
        f"(synth-fun f () {sort} ((Start {sort} ({literal}))))"
        + "".join(f"(declare-var {name} {kind})" for name, kind in declared)
        + f"(constraint (= f {term})) (check-synth)"
    )
    program = terpy.load(path).program
    run, (output,) = Interpreter().statement(program.spec), program.outputs
    value = program.spec.statements[-1].value
    assert isinstance(value.type, Int) and value.type.within(0, output.type.high)
    for case in cases:
        run(now := dict(zip(program.inputs, map(number, case), strict=True)))
        assert now[output] == number(meaning(*case)), case


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("operators") / "term.sl"


def test_every_operator_on_words_has_a_reference():
    names = {name.removeprefix("(_ ").split()[0] for name in (*UNARY, *BINARY)}
    assert names == meanings.OPERATORS.keys() - meanings.LOGIC.keys()


@pytest.mark.parametrize("term", WORDS)
def test_on_every_narrow_word(path, term):
    meaning, operands = WORDS[term]
    for width in (1, 3, 4):
        check(path, term, meaning, [*product(values_of(width), repeat=len(operands))])


@given(st.sampled_from(sorted(WORDS)), st.sampled_from([7, 32, 64, 600]), st.integers(0))
def test_on_wide_words(path, term, width, some):
    meaning, operands = WORDS[term]
    numbers = 0, 1, -1, width - 1, width, 2 ** (width - 1), some, -some, (some + 3) ** 41
    words = [word(value, "0" * width) for value in numbers]
    check(path, term, meaning, [*product(words, repeat=len(operands))])


@pytest.mark.parametrize(
    ("term", "widths", "meaning"),
    [
        ("(not a)", [None], lambda a: not a),
        ("(or a)", [None], lambda a: a),
        ("(and a b c)", [None] * 3, lambda a, b, c: a and b and c),
        ("(or a b c)", [None] * 3, lambda a, b, c: a or b or c),
        ("(xor a b c)", [None] * 3, lambda a, b, c: (a + b + c) % 2 == 1),
        ("(=> a b)", [None] * 2, lambda a, b: b or not a),
        ("(=> a b c)", [None] * 3, lambda a, b, c: not a or (not b or c)),
        ("(= a b c)", [None] * 3, lambda a, b, c: a == b == c),
        ("(= a b c)", [2] * 3, lambda a, b, c: a == b == c),
        ("(distinct a b c)", [2] * 3, lambda a, b, c: len({a, b, c}) == 3),
        ("(ite a b c)", [None, 2, 2], lambda a, b, c: b if a else c),
        ("(bvadd a b c a)", [2] * 3, lambda a, b, c: word(sum(map(natural, [a, b, c, a])), a)),
        ("(concat a b c)", [1, 3, 2], lambda a, b, c: a + b + c),
        ("((_ extract 3 1) a)", [5], lambda a: a[1:4]),
        ("(concat a (_ bv5 3) #b01 #xA)", [1], lambda a: a + "101" + "01" + "1010"),
        ("(and (bvredor a) (not (bvredand a)))", [2], lambda a: a[0] != a[1]),
        ("(bvsdiv a #b000)", [3], lambda a: sdiv(a, "000")),
        ("(let ((a b) (b a)) (concat a b))", [2, 1], lambda a, b: b + a),
        ("(concat (let ((a (bvneg a))) (let ((a (bvneg a))) a)) a)", [2], lambda a: a + a),
        ("(let ((z (BitVec 2) (bvneg a))) (! z :named n))", [2], neg),
    ],
)
def test_other_forms(path, term, widths, meaning):
    check(path, term, meaning, [*product(*map(values_of, widths))])
