"""Sharing the threads among methods, a round at a time."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from terpy.runtime import costs
from terpy.runtime.hardware import Hardware
from terpy.search.methods import WITHOUT_GRADIENT, new_searcher
from terpy.search.problem import Problem
from terpy.search.searcher import Finding, Searcher, Setup, shared_out
from terpy.verify.solver import encoding_work

SHORTEST_ROUND, LONGEST_ROUND = 0.005, 0.15
"""In seconds of work. Rounds grow with the search, so a quick one wastes little of its last."""
FIRST_SHARES = {"anneal": 1.0, "sat": 0.12, "gumbel": 0.2}
"""Annealing solves most tasks soonest, so the others start with little of its time."""
MOST_SHARE = 1.0
ALL_THREADS_NODES = 2**23
"""Each thread has its own rows, some 250 bytes a node with a gradient. This keeps all to 2 GB."""


@dataclass
class Entry:
    """A method in the portfolio."""

    share: float
    spent: float = 0.0
    searchers: list[Searcher] = field(default_factory=list)


class Portfolio:
    """Each round goes to the method that is furthest behind its share of the work.

    A method's share doubles when it gets nearer than any has, and sinks back while it does not.
    Work is reckoned from sizes, never from the clock, so a seed always gives the same rounds.
    """

    def __init__(self, setup: Setup, threads: int, exits: ExitStack) -> None:
        """`exits` is given what must be undone when the search ends."""
        self.setup, self.exits = setup, exits
        affordable = max(1, ALL_THREADS_NODES // setup.space.circuit.nodes)
        self.threads = min(threads, setup.restarts or threads, affordable)
        if setup.device != "cpu" and setup.method not in WITHOUT_GRADIENT:
            self.setup = setup = replace(setup, method=setup.method.replace("auto", "gumbel"))
            self.threads = 1
        shares = FIRST_SHARES if setup.method == "auto" else {setup.method: 1.0}
        if setup.method == "auto" and setup.space.program.grammars:
            # A gradient moves one slot at a time, and is far behind the edits of whole expressions.
            shares = {name: share for name, share in shares.items() if name in WITHOUT_GRADIENT}
        self.entries = {name: Entry(share) for name, share in shares.items()}
        self.work = 0.0
        self.nearest: tuple[Problem, Finding] | None = None
        self.pool = self.exits.enter_context(ThreadPoolExecutor(self.threads))

    def advance(self, problem: Problem, most_steps: int) -> list[Finding]:
        name = min(self.entries, key=lambda name: self._work_per_share(name, problem))
        searchers = self._searchers(name)
        if name == "sat" and "anneal" in self.entries:
            searchers = [*self._searchers("anneal")[1:], *searchers]
        work = min(LONGEST_ROUND, SHORTEST_ROUND + self.work / 8)
        _ = problem.tape, problem.movable  # Built once here, not by every thread.

        def advance(searcher: Searcher) -> Finding:
            if searcher.holds_gil and len(searchers) > 1:
                time.sleep(0.001)  # Lets the other threads into their kernels first.
            return searcher.advance(problem, work, most_steps)

        findings = list(self.pool.map(advance, searchers))
        self.entries[name].spent += findings[-1].work
        self.work += findings[-1].work
        self._reward(problem, name, min(findings, key=lambda finding: finding.misses))
        return findings

    def _work_per_share(self, name: str, problem: Problem) -> float:
        entry, start_up = self.entries[name], 0.0
        if name == "sat":
            start_up = encoding_work(problem.circuit) * (not entry.searchers)
        elif name not in WITHOUT_GRADIENT:
            start_up = costs.TORCH_IMPORT
        return (entry.spent + start_up) / entry.share

    def _searchers(self, name: str) -> list[Searcher]:
        entry = self.entries[name]
        if not entry.searchers:
            if name not in WITHOUT_GRADIENT:
                # Each thread has its own restarts, which is faster than splitting every operation.
                self.exits.enter_context(Hardware(self.setup.device, 1).in_torch())
            shares = shared_out(self.setup.restarts, 1 if name == "sat" else self.threads)
            for own, rng in zip(shares, self.setup.rng.spawn(len(shares)), strict=True):
                setup = replace(self.setup, method=name, rng=rng, restarts=own)
                entry.searchers.append(new_searcher(setup))
        return entry.searchers

    def _reward(self, problem: Problem, name: str, best: Finding) -> None:
        if len(self.entries) == 1:
            return
        entry = self.entries[name]
        known = self.nearest is not None and self.nearest[0] is problem
        nearer = best.misses == 0 or (
            self.nearest and known and best.misses < self.nearest[1].misses
        )
        share = 2 * entry.share if nearer and best.method == name else 0.98 * entry.share
        share = min(MOST_SHARE, max(FIRST_SHARES[name], share))
        # Rescale what it has spent, so that the new share applies only to later rounds.
        entry.share, entry.spent = share, entry.spent * share / entry.share
        if nearer or not known:
            self.nearest = problem, best
            for other, rival in self.entries.items():
                if other != best.method and rival.searchers:
                    rival.searchers[0].adopt(best.candidates[0])
