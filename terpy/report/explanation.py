"""What makes a task large, and which of its unknowns are of no use."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import Any

from terpy.language.types import cell_count
from terpy.report.inference import InferenceReport
from terpy.runtime.options import InferenceOptions
from terpy.task import Task

COSTLIEST = 8


@dataclass(frozen=True)
class Explanation:
    choices: int
    log10_programs: float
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

        digits = lowered.open_cells.digits
        live = digits.needed_cells(circuit, layout.split_roots(circuit.roots).outputs)
        reaches = zip(lowered.cells, live, strict=True)
        idle = []
        for unknown, group in groupby(reaches, lambda pair: pair[0].unknown):
            if unknown.is_in_grammar:
                continue
            cells = [cell.name for cell, reached in group if not reached and cell.size > 1]
            whole = len(cells) == cell_count(unknown.symbol.type)
            place = f" (line {unknown.symbol.span.line})" if unknown.site else ""
            idle += [name + place for name in ([unknown.symbol.name] if whole else cells)]
        return cls(
            len(lowered.cells),
            sum(math.log10(cell.size) for cell in lowered.cells),
            circuit.nodes,
            circuit.terms,
            len(lowered.calls),
            [
                {"file": file, "line": line, "terms": terms, "text": text}
                for (file, line, text), terms in lines.most_common(COSTLIEST)
            ],
            idle,
            InferenceReport.of(task, options),
            {g.name: g.levels for g in task.program.grammars if g.limit is None},
        )

    def __str__(self) -> str:
        size = self.log10_programs
        programs = f"{round(10**size):,}" if size < 9 else f"about 10^{size:.1f}"
        lines = [
            f"search space: {self.choices:,} choices, {programs} programs",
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
