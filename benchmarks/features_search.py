"""The cases of `features.py` that search for a program."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
from timing import Case

import terpy
from terpy.estimators import ESTIMATORS
from terpy.search.methods import WITHOUT_GRADIENT

DIGITS = """const N = 1
input x: int(10)[5]
input k: int(N)
output y: int(10)
y = (x[0] + x[1] * x[2] + x[3] + x[4] + k + choose(0, 1)) % 10
spec: y = (sum(x) - x[1] - x[2] + x[2] * x[1] + k + 1) % 10
"""
WORDS = """const N = 1
const M = 2 ** N
input a, b: int(M)
output y: int(M)
y = (choose(a & b, a | b, a ^ b) + choose(int(M))) % M
spec: y = (a + b - 2 * (a & b) - 1000) % M
"""
GRAMMAR = """const N = 1
use "machines/words.terpy" with BITS = N
input a: Word
output y: Word
y = trick(a, 0)
spec: y = a & (a - 1) % M
"""
TABLE = """const N = 1
input x: int(N)
output y: int(10)
param table: int(10)[N]
y = table[x]
"""
LINE = "input x: real\noutput y: real\nparam a, b: real\ny = a * x + b"


def solving(text: str, size: int) -> Callable[[Path, int], Case]:
    def case(folder: Path, times: int) -> Case:
        (path := folder / "task.terpy").write_text(text)
        task = terpy.load(path, N=size * times)
        return lambda: terpy.solve(task), f"solve {path} --set N={size * times}"

    return case


def stepping(method: str) -> Callable[[Path, int], Case]:
    steps = {"local-expectation": 1, "anneal": 1000, "evolve": 1000, "sat": 300}.get(method, 20)

    def case(_: Path, times: int) -> Case:
        # So few lines cannot succeed, so the search takes every step.
        task = terpy.load("assembly_list_k", LINES=3 + (method == "sat"), STEPS=4 * times)
        settings = f"--set LINES={3 + (method == 'sat')} --set STEPS={4 * times}"
        return (
            lambda: terpy.solve(task, method, steps=steps, restarts=256),
            f"solve assembly_list_k {settings} --method {method} --steps {steps} --restarts 256",
        )

    return case


def asking_a_function(_: Path, times: int) -> Case:
    size = 2000 * times
    task = terpy.parse(f"input x: int({size})\noutput y: int(10)\ny = (x + choose(int(10))) % 10")
    return lambda: terpy.solve(task, spec=lambda x: {"y": (x + 7) % 10}), ""


def counting(folder: Path, times: int) -> Case:
    (path := folder / "open.terpy").write_text(TABLE + "example x = 0 -> y = 1")
    task, count = terpy.load(path, N=8), 10 * times
    command = f"solve {path} --set N=8 --count {count}"
    return lambda: list(islice(terpy.solutions(task), count)), command


def fitting_constants(folder: Path, times: int) -> Case:
    (path := folder / "line.terpy").write_text(LINE)
    x = np.random.default_rng(0).normal(size=10_000 * times)
    np.savez(file := folder / "line.npz", x=x, y=2.5 * x - 1)
    return lambda: terpy.solve(path, examples=file), f"solve {path} --examples {file}"


def fitting_a_formula(folder: Path, times: int) -> Case:
    rng = np.random.default_rng(0)
    length, gravity = rng.uniform(2, 3, (2, 1000 * times))
    period = 6.28 * np.sqrt(length / gravity) * rng.normal(1, 0.01, len(length))
    np.savez(file := folder / "swings.npz", length=length, gravity=gravity, period=period)
    command = f"train pendulum --examples {file} --steps 50"
    return lambda: terpy.train("pendulum", file, steps=50), command


def training(_: Path, times: int) -> Case:
    task, options = terpy.load("digit_addition", DIGITS=2 * times), {"steps": 20, "batch_size": 8}
    command = f"train digit_addition --set DIGITS={2 * times} --steps 20 --batch-size 8"
    return lambda: terpy.train(task, **options), command


CASES = {
    "verify 500,000 inputs": solving(DIGITS, 5),
    "solve on 32-bit words": solving(WORDS, 32),
    "solve a grammar on 16-bit words": solving(GRAMMAR, 16),
    "solve a table of 20 cells": solving(TABLE + "spec: y = x * x // 3 % 10", 20),
    "solve with a function of 2,000 inputs": asking_a_function,
    "10 solutions": counting,
    "solve reals on 10,000 examples": fitting_constants,
    "fit a formula to 1,000 examples": fitting_a_formula,
    **{f"`{method}` steps": stepping(method) for method in [*ESTIMATORS, *WITHOUT_GRADIENT]},
    "train 20 steps on 2 digits, and score": training,
}
