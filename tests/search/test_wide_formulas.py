"""Tasks with many choices, where each example tells only one bit."""

import terpy
from terpy.formulas import decode, simplify


def test_ten_rules_of_four_literals_on_forty_bits_are_found_and_proved():
    task = terpy.load("planted_dnf", BITS=40, PLANTED=10, LITERALS=4, RULES=10, SEED=4)
    result = terpy.solve(task, seed=4, steps=10_000, timeout=None, threads=1)
    assert result.status == "verified"
    rules = simplify(decode(*result.program.values.values()))
    assert [len(rule) for rule in rules] == [4] * 10
