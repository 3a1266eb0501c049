"""What a gradient step costs on a device, and so how many restarts to run there."""

from dataclasses import dataclass

import torch

from terpy.circuit.cards import runs_triton
from terpy.circuit.vectors import FLOAT_LANES
from terpy.estimators import Estimator
from terpy.runtime import costs
from terpy.search.problem import Problem

MOST_LANES = 1536
"""On a CPU. Past this, a restart costs little less, and steps only come more slowly."""
MOST_FLOATS = 2**22
"""On a CPU, of all restarts' leaves and roots. With their copies, this is 300 MB."""
COPIES = 20
"""About so many of its leaves and roots does a step hold."""
CARD_SHARE = 0.25
"""Of a card's free memory, for those. The kernel needs its own, and later problems are larger."""
OVERHEAD_ONE_IN = 10
"""Restarts are added until torch's fixed cost is about so small a part of a step."""
LONGEST_STEP = 0.3
"""Seconds of work. Past it, even one block of lanes is too many to stop in good time."""
LEAST_MINIBATCH = 4
"""Examples. A step on so few gains about as much as one on all of them."""
MOST_MINIBATCHES = 8
"""Past this, checking the restarts on all the examples would come to cost as much as the steps."""


def minibatch_count(problem: Problem, device: torch.device) -> int:
    """So few that the circuit is still half of a step. A card replays one step, and so has one."""
    if device.type != "cpu":
        return 1
    circuit, most = problem.circuit, min(len(problem.examples) // LEAST_MINIBATCH, MOST_MINIBATCHES)
    return max(
        1, min(most, int(costs.FLOAT_TERM * circuit.terms / (costs.FLOAT_LEAF * circuit.leaves)))
    )


@dataclass(frozen=True)
class StepCost:
    """In seconds of work."""

    fixed: float
    lane: float
    runs: int
    """Of the circuit, in one step."""

    @classmethod
    def of(cls, problem: Problem, estimator: Estimator, device: torch.device) -> "StepCost":
        leaves = problem.circuit.leaves
        terms = problem.circuit.terms / minibatch_count(problem, device)
        runs = estimator.model_runs(int((problem.space.layout.choices.sizes - 1).sum()))
        if runs_triton(device):
            lane = costs.CARD_TERM * terms + costs.CARD_LEAF * leaves
            return cls(runs * costs.CARD_STEP, lane, runs)
        return cls(costs.TORCH_STEP, costs.FLOAT_TERM * terms + costs.FLOAT_LEAF * leaves, runs)

    def seconds(self, restarts: int) -> float:
        return self.fixed + self.runs * restarts * self.lane


def default_restarts(problem: Problem, estimator: Estimator, device: torch.device) -> int:
    """Enough that the fixed cost of a step is small, and few enough that steps are frequent."""
    cost = StepCost.of(problem, estimator, device)
    if runs_triton(device):
        from terpy.circuit import gpu

        # The circuit of the gradient has about twice the nodes.
        lanes: float = gpu.LANES * gpu.programs_for(2 * problem.circuit.nodes, device)
        floats = CARD_SHARE * gpu.free_bytes(device) / (4 * COPIES)
    else:
        lanes = min(MOST_LANES, OVERHEAD_ONE_IN * cost.fixed / cost.lane) / cost.runs
        floats = MOST_FLOATS
    rows = problem.circuit.leaves + len(problem.circuit.roots)
    count = max(1, int(min(max(FLOAT_LANES, lanes), LONGEST_STEP / cost.lane, floats / rows)))
    # A kernel takes as long for a part of a block as for a whole one.
    return count - count % FLOAT_LANES or count
