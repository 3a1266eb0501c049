from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from terpy.formulas import implies, simplify

BITS = 5
rules = st.frozensets(st.tuples(st.integers(0, BITS - 1), st.booleans()), max_size=4)
formulas = st.lists(rules.filter(len), max_size=10)


def models(formula):
    return {
        bits
        for bits in product([False, True], repeat=BITS)
        if any(all(bits[bit] == value for bit, value in rule) for rule in formula)
    }


@given(formulas)
def test_simplifying_keeps_the_meaning_and_leaves_nothing_to_spare(formula):
    simple = simplify(formula)
    assert models(simple) == models(formula)
    assert simplify(reversed(formula)) == simple
    for position, rule in enumerate(simple):
        others = simple[:position] + simple[position + 1 :]
        assert models(others) != models(formula)
        for literal in rule:
            assert models([*others, rule - {literal}]) != models(formula)


@given(rules.filter(lambda rule: models([rule])), formulas)
def test_implication_agrees_with_the_truth_table(rule, formula):
    assert implies(rule, formula) == (models([rule]) <= models(formula))


def test_constants():
    assert simplify([frozenset([(0, True), (0, False)])]) == []
    assert simplify([frozenset([(0, True)]), frozenset([(0, False)])]) == [frozenset()]


def test_a_long_proof_is_given_up():
    minterms = [frozenset(enumerate(bits)) for bits in product([False, True], repeat=BITS)]
    assert implies(frozenset(), minterms)
    assert not implies(frozenset(), minterms, most_splits=3)
