"""Finding further programs where SAT is slow. Each generator yields the work of each turn."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from terpy.circuit.vectors import BIT_LANES
from terpy.runtime import costs
from terpy.runtime.ranks import ProcessGroup
from terpy.search.behaviours.catalogue import Catalogue
from terpy.search.cegis import Cegis
from terpy.search.solve import Options, run_search
from terpy.verify.known import block_work
from terpy.verify.verifier import Verifier

MOST_CHANGES = 3
TRIED = 8
"""Of the mutants in each block that fit the search's examples."""
LEAST_STEPS = 20_000
START_UP = 0.3
"""The seconds of work before a search takes its first step."""


def walk(catalogue: Catalogue, search: Cegis) -> Iterator[float]:
    """A random walk among the programs that fit. With few examples, most have such neighbours."""
    assert search.incumbent
    verifier, values = search.verifier, search.incumbent.check.values
    problem, rng = replace(search.problem, cost_below=None), verifier.rng
    sizes, lanes = search.known.space.layout.choices.sizes, np.arange(BIT_LANES)
    while len(values):
        mutants = np.tile(values, (BIT_LANES, 1))
        for changes in range(MOST_CHANGES):
            changed = lanes[lanes % MOST_CHANGES >= changes]
            cells = rng.integers(len(values), size=len(changed))
            mutants[changed, cells] = rng.integers(sizes[cells])
        fitting = (problem.misses(mutants) == 0) & (mutants != values).any(1)
        verifier.budget.steps += 1
        yield 4 * costs.NUMPY_CALLS + block_work(problem.boolean)
        for mutant in mutants[fitting][:TRIED]:
            if not catalogue.offer(verifier, mutant, "walk").mistakes:
                values = mutant
            yield 0


def search_again(catalogue: Catalogue, first: Cegis, options: Options) -> Iterator[float]:
    """The ordinary search with other seeds, each cut short if it is much longer than the first."""
    data, budget, rng = first.verifier.data, first.budget, first.verifier.rng
    options, allowed = replace(options, ranks=ProcessGroup()), max(LEAST_STEPS, 2 * budget.steps)
    yield START_UP + first.work / 2
    while True:
        verifier = Verifier(catalogue.task, data, int(rng.integers(2**62)), budget)
        most, budget.most_steps = budget.most_steps, min(budget.most_steps, budget.steps + allowed)
        search = run_search(verifier, options)
        budget.most_steps = most
        if search and (found := search.incumbent):
            catalogue.offer(search.verifier, found.check.values, found.method)
        else:
            allowed *= 2
        yield START_UP + (search.work if search else 0)
