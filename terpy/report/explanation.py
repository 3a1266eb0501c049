"""What makes a task large, and which of its unknowns are of no use."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import Any

import numpy as np

from terpy.circuit.ir import FIRST_LEAF
from terpy.circuit.lowering import Lowered
from terpy.circuit.pruning import needed
from terpy.language import typed as t
from terpy.language.types import cell_count, cell_name, cell_paths
from terpy.report.inference import InferenceReport
from terpy.runtime.options import InferenceOptions
from terpy.task import Task

COSTLIEST = 8


@dataclass(frozen=True)
class Explanation:
    choices: int
    log10_programs: float
    reals: int
    """The open cells of the real unknowns, which the two above do not count."""
    nodes: int
    terms: int
    """For one example."""
    network_calls: int
    costliest_lines: list[dict[str, Any]]
    idle_unknowns: list[str]
    """Those that cannot affect an output. They may still cause a fault."""
    inference: InferenceReport
    counted_sizes: dict[str, int]
    """For each grammar with no `limit`, the size at which the rest is counted."""

    @classmethod
    def of(cls, task: Task, options: InferenceOptions) -> "Explanation":
        lowered = task.lowered_for_search()
        circuit, layout = lowered.circuit, lowered.layout
        lines = Counter[tuple[str, int, str]]()
        for span, terms in lowered.costs.items():
            lines[span.source.name, span.line, span.excerpt.strip()] += terms

        return cls(
            len(lowered.cells),
            sum(math.log10(cell.size) for cell in lowered.cells),
            layout.reals.params,
            circuit.nodes,
            circuit.terms,
            len(lowered.calls),
            [
                {"file": file, "line": line, "terms": terms, "text": text}
                for (file, line, text), terms in lines.most_common(COSTLIEST)
            ],
            list(_idle_unknowns(task.program, lowered)),
            InferenceReport.of(task, options),
            {g.name: g.levels for g in task.program.grammars if g.limit is None},
        )

    def __str__(self) -> str:
        size = self.log10_programs
        programs = f"{round(10**size):,}" if size < 9 else f"about 10^{size:.1f}"
        reals = f"; and {self.reals:,} real unknowns" if self.reals else ""
        choices = f"{self.choices:,} choice{'s' * (self.choices != 1)}"
        lines = [
            f"search space: {choices}, {programs} program{'s' * (programs != '1')}{reals}",
            f"circuit, for one example: {self.nodes:,} nodes, {self.terms:,} terms",
        ]
        for name, levels in self.counted_sizes.items():
            lines.append(f"'{name}' has no limit: this counts it at size {levels}, where it starts")
        if self.network_calls:
            lines.append(f"network calls, for one example: {self.network_calls:,}")
        lines.append(str(self.inference))
        if self.costliest_lines:
            lines.append("the lines that cost most:")
        for line in self.costliest_lines:
            place = f"{PurePath(line['file']).name}:{line['line']}"
            lines.append(
                f"{line['terms']:>10,}  {line['terms'] / self.terms:4.0%}  {place}  {line['text']}"
            )
        idle = ", ".join(self.idle_unknowns) or "none"
        return "\n".join([*lines, f"unknowns that cannot affect an output: {idle}"])


def _idle_unknowns(program: t.Program, lowered: Lowered) -> Iterator[str]:
    circuit, layout = lowered.circuit, lowered.layout
    roots = circuit.roots
    outputs = np.append(layout.split_roots(roots).outputs, layout.real_roots(roots).outputs)
    live = lowered.open_cells.digits.needed_cells(circuit, outputs)
    pairs = zip(lowered.cells, live, strict=True)
    idle = [(cell.unknown, cell.path) for cell, is_live in pairs if not is_live and cell.size > 1]
    reals = [
        (unknown, path)
        for unknown in program.real_unknowns
        for path, fixed in zip(cell_paths(unknown.symbol.type), unknown.fixed, strict=True)
        if fixed is None
    ]
    # The real unknowns are the first of the real leaves, and those are the last of all.
    live = needed(circuit, outputs)[FIRST_LEAF + sum(layout.leaf_counts[:-1]) :]
    idle += [cell for cell, is_live in zip(reals, live, strict=False) if not is_live]
    for unknown, group in groupby(idle, lambda cell: cell[0]):
        if not unknown.is_in_grammar:
            symbol, paths = unknown.symbol, [path for _, path in group]
            place = f" (line {symbol.span.line})" if unknown.site else ""
            paths = [()] if len(paths) == cell_count(symbol.type) else paths
            yield from (cell_name(symbol.name, path) + place for path in paths)
