"""Finding one input that is given two outputs, which no program can fit."""

import numpy as np

from terpy.data.examples import NO_EXAMPLES, UNOBSERVED, Examples, concatenated
from terpy.language import typed as t
from terpy.spec.draws import InterpretedDrawer

WORK = 0.1
"""The seconds of work for drawing twins, since finding none costs only advice and time."""
MOST_TWINS = 50


def find_conflict(program: t.Program, examples: Examples, has_spec: bool) -> Examples:
    """Two such examples, among these or among the spec's draws; or none."""
    if program.pools:
        return NO_EXAMPLES
    if has_spec and program.spec and "random" in program.spec.uses:
        # In a large domain, a sample has no input twice.
        drawer = InterpretedDrawer(program, lambda: None)
        twins = drawer.twins(min(MOST_TWINS, int(WORK / drawer.draw_work / 2)))
        examples = concatenated([examples, twins])
    groups, outputs = examples.groups(program.inputs), examples.cells(program.outputs)
    highest = np.full(outputs.shape, UNOBSERVED, outputs.dtype)
    np.maximum.at(highest, groups, outputs)
    for row, cell in np.argwhere((outputs != UNOBSERVED) & (outputs != highest[groups]))[:1]:
        other = np.argmax(
            (groups == groups[row]) & (outputs[:, cell] == highest[groups[row], cell])
        )
        return examples[[int(row), int(other)]]
    return NO_EXAMPLES
