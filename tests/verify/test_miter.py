"""The miter and the solver against the interpreter, on generated programs and specs."""

import random
from collections import Counter
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import terpy
from terpy.data.examples import concatenated
from terpy.runtime.budget import Budget
from terpy.spec.dataset import Dataset
from terpy.verify.learned import LearnedProgram
from terpy.verify.miter import Miter
from terpy.verify.verifier import Verifier
from tests.programs import random_program, random_spec


def test_the_miter_refutes_just_the_draws_that_the_interpreter_does():
    outcomes = Counter()

    @settings(max_examples=30)
    @given(st.integers(0, 2**32))
    def check(seed):
        rng = random.Random(seed)
        spec = random_spec(rng).partition("spec:")[2]
        # Observing one cell now and then leaves some candidates right.
        spec = rng.choice([spec, "\n    require n == 1 and k == 0 and all(bits)\n    z[0] = 1"])
        task = terpy.parse(f"{random_program(rng)}spec:{spec}")
        data = Dataset(task.program)
        try:
            domain = concatenated(data.spec.interpreted.every_draw() or ())
            verifier = Verifier(task, data, 0, Budget())
            known, drawer = verifier.known, data.spec.lowered
        except terpy.TaskError:
            return
        if not domain or drawer.size > 10_000:
            return
        values = np.random.default_rng(seed).integers(known.space.cells.one_hot.sizes)
        program = LearnedProgram(task, known.space.candidate(values))
        miter, is_right = Miter(known, drawer, values), not program.score([domain]).wrong
        for draws in drawer.every_position():
            accepted, refuting = miter.run(draws)
            assert accepted == len(drawer.run(draws))
            assert len(refuting) == program.score([drawer.run(draws)]).wrong
        solver = miter.solver(0)
        assert solver.solve(100).satisfiable == (not is_right)
        if not is_right:
            assert program.score([drawer.run(solver.positions()[None])]).wrong
        outcomes[is_right] += 1

    check()
    assert min(outcomes[True], outcomes[False]) >= 2, outcomes


def test_clauses_are_the_same_in_small_batches():
    with patch("terpy.circuit.clauses.BATCH", 7):
        assert terpy.solve("turing_decrement", "sat").status == "verified"
        assert terpy.solve(terpy.load("full_adder", GATES=2), "sat").status == "unsatisfiable"
