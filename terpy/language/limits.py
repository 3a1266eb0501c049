"""The largest things that a task may ask for. docs/language.md lists them for users."""

SOURCE_CHARACTERS = 2_000_000
NESTING = 100
"""The depth of blocks; and, counted separately, that of the operators in one expression."""
STACK_FRAMES = 4000
"""A pass takes up to ten frames for each level of either nesting. The rest is for functions."""
INCLUDES = 200
INTEGER_BITS = 4096
VALUES = 65_536
"""The values of one cell that the circuit holds one-hot; also the ways that one hint may split."""
CELLS = 1_000_000
TENSOR_FLOATS = 2**24
LAYER_WIDTH = 8192
WEIGHTS = 100_000_000
"""Of a built-in network."""
RUN_STEPS = 50_000_000
CONSTANT_STEPS = 5_000_000
CHECKED_EXPRESSIONS = 300_000
PRODUCTIONS = 1000
GRAMMAR_SIZE = 64
TERMS = 20_000_000
REJECTIONS = 100_000
