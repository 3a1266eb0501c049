"""Gradients a second on block_decrement, beside a hand-vectorised torch interpreter of it.

A gradient is one restart's, on 5 examples and 18 steps. Every row includes the optimiser's step.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import torch
from timing import print_table, seconds_each
from torch import Tensor

import terpy
from terpy.circuit.space import Space
from terpy.data.examples import Examples
from terpy.search.gradient import Gradient
from terpy.search.portfolio import LONGEST_ROUND
from terpy.search.problem import Problem
from terpy.search.searcher import Setup
from terpy.spec.dataset import Dataset

M, LINES, STEPS, EXAMPLES = 5, 4, 18, 5
SIZES = [9, 2, 2, 2, 2, LINES + 1, LINES + 1]
"""Of op, left, right, target, test, if_positive and if_zero."""


def binary_tables(device: str) -> Tensor:
    """`[a and b, operation and result]`, for add, subtract and less-than."""
    a, b = torch.meshgrid(torch.arange(M), torch.arange(M), indexing="ij")
    results = torch.stack([(a + b) % M, (a - b) % M, (a < b).long()], -1)
    return torch.nn.functional.one_hot(results, M).view(M * M, 3 * M).T.float().to(device)


def block_machine(logits: Tensor, memory: Tensor, wanted: Tensor, tables: Tensor) -> Tensor:
    """The loss of every restart. Lanes come last, which is much the fastest layout for torch.

    `logits` is `[values, lines, restarts]`, and `memory` is `[cells, values, examples, restarts]`.
    It does less than terpy: it neither renormalises nor keeps halted runs apart.
    """
    code = torch.cat([part.softmax(0) for part in logits.split(SIZES)])[:, :, None]
    zero = torch.zeros_like(memory[0])
    zero[0] = 1
    registers, pc = torch.stack([zero, zero]), zero
    for _ in range(STEPS):
        # Each part of the instruction sums to the chance that the machine is still running.
        running = pc[:LINES].sum(0)
        line = (code * pc[:LINES]).sum(1) / running.clamp(min=1e-12)
        op, left, right, target, test, if_positive, if_zero = line.split(SIZES)
        a, b = (left[:, None] * registers).sum(0), (right[:, None] * registers).sum(0)
        pairs = (tables @ (a[:, None] * b).view(M * M, -1)).view(3, *a.shape)
        read = (a[:, None] * memory).sum(0)
        results = torch.stack([a, zero, a.roll(1, 0), a.roll(-1, 0), *pairs, read])
        computed, stores = (op[:8, None] * results).sum(0), (running * target)[:, None]
        registers = registers + stores * (computed - (1 - op[8]) * registers)
        memory = memory + (running * op[8] * a)[:, None] * (b - memory)
        is_zero = (test * registers[:, 0]).sum(0)
        pc = running * torch.lerp(if_positive, if_zero, is_zero) + (1 - running) * zero.flip(0)
    right_cells = (memory * wanted).sum(1)
    return -(right_cells + 1e-5).log().sum() - (pc[LINES] + 1e-5).log().sum()


def batched_machine(logits: Tensor, memory: Tensor, wanted: Tensor, tables: Tensor) -> Tensor:
    """The same, laid out as torch code usually is: restarts and examples first, values last."""
    code = torch.cat([part.softmax(-1) for part in logits.permute(2, 1, 0).split(SIZES, -1)], -1)
    memory, wanted = (cells.permute(3, 2, 0, 1).contiguous() for cells in (memory, wanted))
    zero = torch.zeros_like(memory[:, :, 0])
    zero[..., 0] = 1
    registers, pc = torch.stack([zero, zero], 2), zero
    for _ in range(STEPS):
        running = pc[..., :LINES].sum(-1, keepdim=True)
        line = pc[..., :LINES] @ code / running.clamp(min=1e-12)
        op, left, right, target, test, if_positive, if_zero = line.split(SIZES, -1)
        a, b = (left[..., None] * registers).sum(2), (right[..., None] * registers).sum(2)
        pairs = ((a[..., None] * b[..., None, :]).flatten(2) @ tables.T).split(M, -1)
        read = (a[..., None] * memory).sum(2)
        results = torch.stack([a, zero, a.roll(1, -1), a.roll(-1, -1), *pairs, read], 2)
        computed, stores = (op[..., :8, None] * results).sum(2, True), (running * target)[..., None]
        registers = registers + stores * (computed - (1 - op[..., 8:, None]) * registers)
        memory = memory + (running * op[..., 8:] * a)[..., None] * (b[:, :, None] - memory)
        is_zero = (test * registers[..., 0]).sum(-1, keepdim=True)
        pc = running * torch.lerp(if_positive, if_zero, is_zero) + (1 - running) * zero.flip(-1)
    right_cells = (memory * wanted).sum(-1)
    return -(right_cells + 1e-5).log().sum() - (pc[..., LINES] + 1e-5).log().sum()


MACHINES = {"batch first": batched_machine, "lanes last": block_machine}


def memories(examples: Examples, device: str) -> list[Tensor]:
    return [
        torch.eye(M)[examples.columns[name]].permute(1, 2, 0)[..., None].contiguous().to(device)
        for name in ("initial_memory", "final_memory")
    ]


def check_same_machine(task: terpy.Task, examples: Examples) -> None:
    """A program that terpy has verified must have no loss on the hand-written interpreter."""
    chosen = torch.tensor(terpy.solve(task).program.candidate).view(len(SIZES), LINES)
    logits = torch.cat(
        [99 * torch.eye(size)[row].T for size, row in zip(SIZES, chosen, strict=True)]
    )
    for machine in MACHINES.values():
        loss = machine(logits[..., None], *memories(examples, "cpu"), binary_tables("cpu"))
        assert abs(loss) < 1e-2, loss


def torch_step(
    examples: Examples, restarts: int, machine: Callable[..., Tensor], device: str
) -> Callable[[], None]:
    logits = torch.randn(sum(SIZES), LINES, restarts, device=device, requires_grad=True)
    memory, wanted = memories(examples, device)
    memory = memory.expand(-1, -1, -1, restarts).contiguous()
    tables, optimizer = binary_tables(device), torch.optim.Adam([logits], 0.1)

    def step() -> None:
        optimizer.zero_grad()
        loss = machine(logits, memory, wanted, tables)
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def module_step(
    task: terpy.Task, examples: Examples, restarts: int, device: str
) -> Callable[[], None]:
    model = task.module("surrogate", restarts, seed=0).to(device)
    batch = {name: torch.tensor(column) for name, column in examples.columns.items()}
    optimizer = terpy.optimizer(model)

    def step() -> None:
        optimizer.zero_grad()
        loss = model.loss(batch)
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def solve_rate(task: terpy.Task, examples: Examples, device: str) -> tuple[float, int]:
    """Of the searcher that `solve` runs, with its defaults, its checks and its replacements."""
    problem = Problem(Space.of(task.lowered()), examples)
    searcher = Gradient(Setup(problem.space, "gumbel", np.random.default_rng(0), device=device))
    searcher.advance(problem, LONGEST_ROUND, sys.maxsize)
    steps, began = 0, time.perf_counter()
    while (seconds := time.perf_counter() - began) < 3:
        steps += searcher.advance(problem, LONGEST_ROUND, sys.maxsize).steps
    assert searcher.descent and len(searcher.descent.minibatches) == 1
    restarts = searcher.descent.tuning.restarts
    return restarts * steps / seconds, restarts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-compile", action="store_true", help="skip torch.compile (minutes)")
    options = parser.parse_args()
    device, task = options.device, terpy.load("block_decrement")
    examples = Dataset(task.program).spec.sample(EXAMPLES, np.random.default_rng(0))
    check_same_machine(task, examples)
    torch.set_num_threads(1)
    counts = (128, 256, 512, 1024, 2048) if device == "cpu" else (16_384, 65_536, 131_072)

    def best(step_for: Callable[[int], Callable[[], None]]) -> tuple[float, int]:
        return max((count / seconds_each(step_for(count)), count) for count in counts)

    def rows() -> Iterator[tuple[object, ...]]:
        if device != "cpu":
            rate, count = solve_rate(task, examples, "cpu")
            yield "terpy, in `solve`, on one core", count, rate, solving / rate, looping / rate
        for layout, machine in MACHINES.items():
            rate, count = best(partial(torch_step, examples, machine=machine, device=device))
            yield f"torch, {layout}, eager", count, rate, solving / rate, looping / rate
            if not options.no_compile:
                # Each size would take minutes to compile, so this takes eager's best.
                step = torch_step(examples, count, torch.compile(machine), device)
                rate = count / seconds_each(step, 3)
                yield f"torch, {layout}, compiled", count, rate, solving / rate, looping / rate

    solving, lanes = solve_rate(task, examples, device)
    looping, restarts = best(partial(module_step, task, examples, device=device))
    own = [
        ("terpy, in `solve`", lanes, solving, "", ""),
        ("terpy, `model.loss`", restarts, looping, "", ""),
    ]
    header = [
        "",
        "restarts",
        "gradients a second",
        "`solve` is × faster",
        "`model.loss` is × faster",
    ]
    print_table(header, chain(own, rows()))


if __name__ == "__main__":
    main()
