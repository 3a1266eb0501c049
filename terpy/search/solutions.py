"""`solutions`: every way in which a program that fits can behave, one program at a time."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import nullcontext
from os import PathLike
from typing import Literal

from terpy.data.readers import ExampleSource
from terpy.errors import TerpyError
from terpy.language.types import is_tensor
from terpy.loading import Task, as_task
from terpy.result.result import Result
from terpy.runtime.budget import Budget, Cause, Reporter, StoppedError
from terpy.runtime.hardware import Hardware, reporting_memory
from terpy.runtime.options import as_seed
from terpy.runtime.ranks import current_group
from terpy.runtime.signals import deferred_interrupt
from terpy.search.behaviours.catalogue import Catalogue
from terpy.search.behaviours.exhaustion import exhaust
from terpy.search.behaviours.wandering import search_again, walk
from terpy.search.cegis import Cegis
from terpy.search.solve import Options, admitted, restated, solved
from terpy.spec.dataset import Dataset, PoolSources
from terpy.spec.function_draws import SpecFunction
from terpy.verify.verifier import Verifier

Ending = Cause | Literal["complete", "unproved"]
UNFINISHED = {
    None: "there may be more",
    "timeout": "the time ran out, and there may be more",
    "interrupt": "it was interrupted, and there may be more",
    "steps": "the steps ran out, and there may be more",
    "unproved": "no other was found, but there is no proof that none fits",
}


def solutions(
    task: Task | str | PathLike[str],
    method: str = "auto",
    *,
    spec: SpecFunction | None = None,
    seed: int | None = 0,
    timeout: float | None = 60,
    steps: int | None = None,
    restarts: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    examples: ExampleSource | None = None,
    test: ExampleSource | None = None,
    rename: Mapping[str, str] | None = None,
    pools: PoolSources | None = None,
    progress: Reporter | None = None,
) -> "Solutions":
    """Programs that fit, no two of which behave alike. The first is the one that `solve` gives.

    The timeout and the steps are for them all, and time between two requests does not count.

    >>> found = solutions("turing_invert")
    >>> len(list(found)), found.complete
    (1, True)
    """
    budget, task, seed = Budget(timeout, steps, progress), as_task(task), as_seed(seed)
    options = Options(method, restarts, Hardware.of(device, threads), current_group())
    task = admitted(task, spec)
    if task.program.has_reals:
        raise TerpyError("programs with reals cannot be counted or listed; 'solve' finds one")
    for port in task.program.inputs:
        if is_tensor(port.type):
            raise TerpyError(f"programs cannot be told apart on the tensor '{port.name}'")
    task, examples, test = restated(task, examples, test, rename)
    data = Dataset(task.program, examples, test, rename, pools, budget.check, spec)
    return Solutions(Verifier(task, data, seed, budget), options)


class Solutions(Iterator[Result]):
    """Each request searches until it has one more program."""

    def __init__(self, verifier: Verifier, options: Options) -> None:
        self.found: list[Result] = []
        self.ending: Ending | None = None
        """Why there are no more; None until a request has found none."""
        self.nearest: Result | None = None
        """If no program was found, what `solve` gives."""
        self._verifier, self._budget = verifier, verifier.budget
        self._results = self._search(options)
        self._budget.pause()

    @property
    def complete(self) -> bool:
        """Whether it is proved that every program that fits behaves as one of those found."""
        return self.ending == "complete"

    @property
    def conclusion(self) -> str:
        count, data = len(self.found), self._verifier.data
        if not self.complete:
            return f"found {count:,} program{'s' * (count != 1)}; {UNFINISHED[self.ending]}"
        if count != 1:
            return f"these {count:,} are all that fit" if count else "no program fits"
        if not data.program.inputs:
            return "this is the only solution"
        given = "the spec pins" if data.has_spec else "the examples pin"
        given = "the examples and the spec pin" if data.has_spec and data.examples else given
        return f"{given} the program down: every program that fits behaves as this one does"

    def __next__(self) -> Result:
        budget = self._budget
        budget.resume()
        try:
            # The first search holds Ctrl-C back by itself, and twice would take a third press.
            with deferred_interrupt(budget) if self.found else nullcontext(), reporting_memory():
                self.found.append(next(self._results))
        finally:
            budget.pause()
        budget.interrupted |= self.found[-1].interrupted
        return self.found[-1]

    def __repr__(self) -> str:
        return f"<Solutions of {self._verifier.task.name}: {self.conclusion}>"

    def _search(self, options: Options) -> Iterator[Result]:
        first, search = solved(self._verifier, options)
        if not (first.solved and search):
            self.nearest = first
            is_proved = first.status == "unsatisfiable"
            self.ending = "complete" if is_proved else self._budget.cause or "unproved"
            return
        yield first
        try:
            self._budget.check()
            is_proved = yield from _others(Catalogue(first, search.verifier), search, options)
        except StoppedError:
            self.ending = self._budget.cause
        else:
            # A program that only passed samples may be wrong, and hide one that is right.
            is_sure = all(result.evidence.how != "sampled" for result in self.found)
            self.ending = "complete" if is_proved and is_sure else "unproved"


def _others(catalogue: Catalogue, search: Cegis, options: Options) -> Generator[Result, None, bool]:
    """Each turn goes to the way that has done least work. Returns whether there are no more."""
    budget = search.budget
    if not catalogue.is_puzzle and catalogue.open_inputs.is_empty():
        # Every output is observed on every input, so no expression of any size can differ.
        return True
    proof = exhaust(catalogue, search.verifier)
    spent: dict[Iterator[float], float] = {proof: 0.0}
    if catalogue.probes or catalogue.is_puzzle:
        spent |= {walk(catalogue, search): 0.0, search_again(catalogue, search, options): 0.0}
    while spent:
        if budget.spent:
            raise StoppedError
        way = min(spent, key=spent.__getitem__)
        before, count = catalogue.work, len(catalogue.results)
        try:
            spent[way] += next(way) + catalogue.work - before
        except StopIteration as end:
            if end.value:
                return True
            del spent[way]
        budget.report(f"found {len(catalogue.results):,}, and looking for another")
        yield from catalogue.results[count:]
    return False
