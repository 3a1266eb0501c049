"""A Python function as the spec."""

import itertools
import signal
import traceback
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import terpy

SHIFT = "input x: int(N)\noutput y: int(N)\nparam p: int(8)\ny = (x + p) % N\n"
WORDS = """input x: int(2 ** 64)
output y: int(2 ** 64)
grammar f(a: int(2 ** 64)) -> int(2 ** 64):
    e: int(2 ** 64) = choose(a, e & e, e ^ e, (e - 1) % 2 ** 64)
y = f(x)
"""


def shift(size=8, more=""):
    return terpy.parse(f"const N = {size}\n{SHIFT}{more}")


def solve(task, spec, **options):
    return terpy.solve(task, spec=spec, threads=1, **options)


def plus(amount, size=8):
    return lambda x: {"y": (x + amount) % size}


@pytest.mark.parametrize("size", [8, 3000])
def test_a_small_domain_is_gone_through_with_one_call_for_each_input(size):
    calls = Counter()

    def spec(x):
        calls[x] += 1
        return {"y": np.int64((x + 3) % size)}

    result = solve(shift(size, "spec: y = x"), spec)
    assert (result.status, result.params, result.checked) == ("verified", {"p": 3}, size)
    assert len(calls) == size and calls.total() <= size + 32


def test_wide_words_arrive_exactly_and_only_fit():
    result = solve(terpy.parse(WORDS), lambda x: {"y": x & (x - 1)})
    assert result.status == "fits" and "allows no proof" in result.describe()
    assert result.program(x=2**64 - 1) == {"y": 2**64 - 2}


def test_one_wrong_input_refutes():
    result = solve(shift(3000), lambda x: {"y": (x + 3 + (x == 1777)) % 3000})
    assert result.status == "unsatisfiable" and result.failures[0]["inputs"] == {"x": 1777}


def test_values_are_as_a_program_gives_them_and_may_be_changed():
    task = terpy.parse(
        "enum C: RED, BLUE\ninput c: C\ninput b: bool[2]\ninput n: int(-2, 1)\n"
        "output d: C\noutput e: bool[2]\nparam i: int(2)\nd = c\ne = [b[i], n < 0]"
    )

    def spec(c, b, n):
        assert c in ("RED", "BLUE") and type(b[0]) is bool and n in (-2, -1, 0)
        return None if n == 0 else {"d": c, "e": [b.pop(), None]} if n == -1 else {}

    result = solve(task, spec)
    assert (result.status, result.params, result.checked) == ("verified", {"i": 1}, 16)


def test_examples_hold_beside_the_function():
    task = shift(more="example x = 0 -> y = 1")
    assert "two outputs" in solve(task, plus(3)).advice
    assert solve(task, plus(3), examples=[{"x": 1, "y": 4}]).status == "verified"
    assert not solve(shift(), plus(3), examples=[{"x": 1, "y": 5}]).solved


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("y = x", "must be a function"),
        (lambda x: x, r"\(x=\d\): it gave \d; return \{'y'"),
        (lambda x: {"y": x + 1}, r"\(x=7\): y is int\(8\), and cannot be 8"),
        (lambda x: {"Y": x}, "did you mean 'y'"),
        (lambda z: {"y": z}, "raised TypeError"),
        (lambda x: None, "None for every input"),
        (lambda x: {"y": None}, "no output for every input"),
        (lambda x: {"y": next(COUNTER) // 8 % 8}, "two answers"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(terpy.TerpyError, match=message):
        solve(shift(), spec)


def test_a_large_domain_that_is_all_rejected(monkeypatch):
    monkeypatch.setattr("terpy.spec.function_draws.FunctionDrawer.most_rejections", 3000)
    with pytest.raises(terpy.DataError, match=r"None for all [\d,]+ inputs tried"):
        solve(terpy.parse(WORDS), lambda x: None)


def test_tensors_are_refused():
    task = terpy.parse("input x: tensor(2)\noutput y: bool\ny = choose(bool)")
    with pytest.raises(terpy.TerpyError, match="cannot take the tensor 'x'"):
        solve(task, lambda x: {"y": True})


def test_an_exception_names_the_input_and_keeps_its_traceback():
    def reciprocal(x):
        return {"y": 1 // (x - 5) % 8}

    with pytest.raises(terpy.TerpyError, match=r"reciprocal\(x=5\) raised ZeroDiv") as raised:
        solve(shift(), reciprocal)
    assert traceback.extract_tb(raised.value.__cause__.__traceback__)[-1].name == "reciprocal"


@pytest.mark.parametrize(("size", "status"), [(500, "verified"), (2**14, "fits")])
def test_a_slow_function_is_asked_little(monkeypatch, size, status):
    calls = []
    clock = SimpleNamespace(monotonic=lambda: 0.01 * len(calls))
    monkeypatch.setattr("terpy.spec.function_draws.time", clock)
    result = solve(shift(size), lambda x: calls.append(x) or plus(3, size)(x))
    assert (result.status, result.params) == (status, {"p": 3}) and len(calls) < 700


def test_a_batch_that_ends_at_the_last_new_input_is_not_the_whole_domain(monkeypatch):
    calls = []
    clock = SimpleNamespace(monotonic=lambda: len(calls))
    monkeypatch.setattr("terpy.spec.function_draws.time", clock)
    learned = solve(shift(), plus(3))
    for seed in range(12):
        result = terpy.score(
            learned, spec=lambda x: calls.append(x) or plus(3)(x), count=12, seed=seed
        )
        assert (result.status, result.checked) == ("verified", 8)


@pytest.mark.parametrize(("last", "status"), [(5, "unsolved"), (2500, "fits")])
def test_ctrl_c_ends_the_calls(last, status):
    calls = []

    def spec(x):
        calls.append(x)
        if len(calls) == last:
            signal.raise_signal(signal.SIGINT)
        return plus(3, 5000)(x)

    result = solve(shift(5000), spec)
    assert (result.interrupted, result.status, len(calls)) == (True, status, last)


def test_what_is_saved_has_no_other_spec(tmp_path):
    task = shift(more="spec: y = x")
    result = solve(task, plus(3))
    assert "spec" not in result.source and "spec" in task.source
    restored = terpy.restore(result.save(tmp_path / "m.safetensors"))
    assert restored.status == "verified" and "Python function <lambda>" in restored.describe()
    assert terpy.restore(result.save(tmp_path / "m.terpy")).status == "unsolved"
    with pytest.raises(terpy.TerpyError, match="pass it again"):
        terpy.score(restored)
    assert terpy.score(restored, spec=plus(3)).status == "verified"
    assert terpy.score(restored, spec=plus(4)).status == "unsolved"
    assert terpy.score(terpy.solve(task), spec=plus(3)).status == "unsolved"


@pytest.mark.parametrize("suffix", ["terpy", "safetensors"])
def test_a_program_for_another_function_is_kept(tmp_path, suffix):
    for amount in (3, 4, 4):
        solve(shift(), plus(amount)).save(tmp_path / f"m.{suffix}")
    assert {path.stem for path in tmp_path.iterdir()} == {"m", "m.old1"}
