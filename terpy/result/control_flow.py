"""The paths that runs take through a learned program's listing."""

from collections.abc import Hashable, Iterator
from functools import cache
from itertools import pairwise

import networkx as nx

from terpy.data.examples import Examples
from terpy.language import typed as t
from terpy.language.runs import Execute, Variables
from terpy.language.slicing import CellSet, Part, Slicer, parts_in
from terpy.language.types import Value
from terpy.result.listing import shown_lines
from terpy.verify.learned import LearnedProgram

COLOURS = {"input": "#cfe8cf", "output": "#f9d9b0", "param": "#cfe0f7", "net": "#e5d3f0"}


class _Follower(Slicer):
    """Also notes where each round of a `while` begins."""

    def __init__(self) -> None:
        super().__init__(faults=False)
        self.bodies: set[t.Statement] = set()
        self.starts: list[int] = []
        """How many reads came before each round of this run."""

    def while_loop(self, node: t.While) -> Execute:
        self.bodies.add(node.body)
        return super().while_loop(node)

    def statement(self, node: t.Statement) -> Execute:
        run = super().statement(node)

        def noted(now: Variables) -> tuple[Value] | None:
            self.starts.append(len(self.reads))
            return run(now)

        return noted if node in self.bodies else run

    def finish_rounds(self) -> Iterator[list[Part]]:
        """End a run, and give what each round of it read."""
        reads, starts, self.starts = self.finish_run(), self.starts, []
        return (reads[first:end] for first, end in pairwise([0, *starts, len(reads)]))


def control_flow(learned: LearnedProgram, examples: Examples) -> "nx.DiGraph[Hashable]":
    """The listing's lines, with an edge wherever a run goes from one to another."""
    lines, follower = shown_lines(learned), _Follower()
    shown = [CellSet(parts_in(line.shows)) for line in lines]

    @cache
    def first_line(part: Part) -> int | None:
        return next((number for number, cells in enumerate(shown) if cells.meets([part])), None)

    graph: nx.DiGraph[Hashable] = nx.DiGraph()
    graph.add_node("start", label="start", colour=COLOURS["input"])
    for _ in learned.run(examples, follower.statement(learned.task.program.body)):
        # A round visits each line once, in the order that it first reads them.
        rounds = (dict.fromkeys(map(first_line, reads)) for reads in follower.finish_rounds())
        visits = [number for numbers in rounds for number in numbers if number is not None]
        graph.add_edges_from(pairwise(["start", *visits, "end"]))
    for number, line in enumerate(lines):
        if number in graph:
            graph.add_node(number, label=line.text.strip(), colour="white")
    graph.add_node("end", label="end", colour=COLOURS["output"])
    return graph
