"""What each kind of work costs, in seconds on one core of a 2.5 GHz processor.

Searches and checks share out their time by these estimates, never by the clock, so that a seed
fixes the answer. An estimate that is off by two or three only makes the shares less fair.
"""

BIT_TERM = 1.3e-9
"""One term of a circuit, on one block of bit lanes."""
BIT_ROW = 2e-8
"""Copying one leaf in or one root out, for such a block."""
COUNTED_ROOT = 5e-9
"""Adding one root to each lane's count of misses."""
MUTATION = 15e-9
"""Proposing and judging one lane's change."""
EDIT = 1.5e-7
"""The same, where the change is an edit of an expression."""
COPIED_TERM = 2e-8
"""Putting one example into one term of a circuit."""
COPIED_CELL = 1.5e-9
"""Copying one cell from one candidate to another."""
DRAWN_CELL = 4e-9
"""Making and packing one cell of one draw."""
NUMPY_CALLS = 1e-4
"""What a check costs however small it is."""

FLOAT_TERM = 1.3e-10
"""One term of a circuit and of its gradient, on one lane."""
FLOAT_LEAF = 1.6e-8
"""Sampling and updating one leaf, on one lane."""
TORCH_STEP = 9e-4
"""What a gradient step costs however small it is."""
CARD_TERM = 3e-12
CARD_LEAF = 3e-10
CARD_STEP = 1e-3
"""The same three on a large card that is kept busy. These are reckoned, not measured."""
NETWORK_STEP = 6e-3
"""Small networks' share of a step of `train`, on a batch of the default size."""
TORCH_IMPORT = 2.5
"""What `auto` pays to start a gradient method."""

FITTED_CODE = 1.5e-9
"""One number of a specialised circuit's code, on one block of float64 lanes."""
SPECIALISED_NODE = 1e-9
"""Specialising a circuit to one candidate, for each node of the whole."""

FITTING_STEP, FITTING_LANE = 2e-4, 1e-6
"""Proposing and accepting moves on tasks with reals: for each step, and for each chain."""

ENCODED_TERM = 3e-6
"""Turning one term or leaf into clauses, and giving them to the solver."""
CONFLICT = 4e-5
CONFLICT_PER_TERM = 4e-9
"""A conflict costs more on a larger formula."""

INTERPRETED_STEP = 1e-7
INTERPRETED_RUN = 5e-6
"""Starting one run of the interpreter, and reading its results."""
