"""A sequence of tasks that may call earlier ones' networks, after HOUDINI (Valkov et al. 2018).

Every task has the same grammar. A network that a task's program ends up calling is frozen, and is
one more alternative in that grammar from then on.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from terpy.language import grammars
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.choices import by_name
from terpy.language.printer import print_expression
from terpy.loading import Task, load, parse_saved
from terpy.relaxed.networks import tensor_places
from terpy.result.result import Result
from terpy.spec.dataset import Dataset, PoolSources
from terpy.training.train import train

TASKS = ("is_three", "count_threes", "count_sevens", "sum_digits", "any_seven", "largest_digit")
HELD_OUT = 1000
"""Examples: an accuracy of 99% is then good to a third of a point."""
IMAGES_A_STEP = 128
"""The same for every task, so that one image at a time teaches a network as much as lists do."""
RESTARTS = 32
"""About two for each program that the grammar has at the last task."""


@dataclass(frozen=True)
class Trial:
    """One task, trained on so many examples."""

    task: str
    examples: int
    with_library: bool
    result: Result

    @property
    def accuracy(self) -> float:
        assert self.result.test
        return float(self.result.test["accuracy"])

    @cached_property
    def expression(self) -> s.Expression:
        learned = self.result.program
        (grammar,) = learned.task.program.grammars
        return grammars.expression(grammars.Decoding(grammar, by_name(learned.values)).derivation)

    @property
    def program(self) -> str:
        return print_expression(self.expression)

    @property
    def nets(self) -> list[t.Net]:
        """Those that the program calls."""
        names = {name.text for name in s.names_in(self.expression)}
        return [net for net in self.result.program.task.program.nets if net.name in names]


Library = Mapping[str, tuple[Result, t.Net]]
"""Each network learned so far, by its new name: the result that has it, and what it is there."""


def shipped(name: str) -> Task:
    return load(f"library_{name}")


def offering(task: Task, library: Library) -> Task:
    """The task, with the library's networks as alternatives to its untrained ones."""
    declared = (f"net {name}: Image -> {net.gives} = cnn()\n" for name, (_, net) in library.items())
    calls = (f"{name}(x), " for name in library)
    source = task.source.replace("net new_flag", "".join(declared) + "net new_flag")
    source = source.replace("new_flag(x)", "".join(calls) + "new_flag(x)")
    return parse_saved(source, task.name, {})


def train_trials(
    with_library: Collection[int],
    from_scratch: Collection[int],
    pools: PoolSources | None = None,
    seed: int = 0,
    restarts: int | None = None,
    **options: Any,
) -> Iterator[Trial]:
    """Train each task on these numbers of examples. The options are `train`'s.

    The library grows from the trial with the most examples, which is the first task's only one.
    Ctrl-C ends the sequence.
    """
    library: dict[str, tuple[Result, t.Net]] = {}
    settings = [(count, False) for count in sorted(set(from_scratch))]
    settings += [(count, True) for count in sorted(set(with_library))]
    for position, name in enumerate(TASKS):
        task, rng = shipped(name), np.random.default_rng([seed, position])
        # `train` gets these images and their answers, and never the pool with its labels.
        spec = Dataset(task.program, pools=pools).spec
        test = spec.sample(HELD_OUT, rng, held_out=True)
        examples = spec.sample(max(count for count, _ in settings), rng)
        for count, is_offered in settings if position else settings[-1:]:
            offered = library if is_offered else {}
            result = train(
                offering(task, offered),
                examples[:count],
                test=test,
                nets={new: (earlier, net.name) for new, (earlier, net) in offered.items()},
                freeze=list(offered),
                seed=seed,
                restarts=restarts or RESTARTS,
                batch_size=IMAGES_A_STEP // len(tensor_places(task.program)),
                **options,
            )
            if result.interrupted:
                return
            yield (trial := Trial(name, count, is_offered, result))
        library |= {f"{name}_net": (result, n) for n in trial.nets if n.name not in library}
