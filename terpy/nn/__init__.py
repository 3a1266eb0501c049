"""Blocks with discrete parameters, for any torch model, and the built-in networks."""

from terpy.nn.binarizer import Binarizer
from terpy.nn.binary_linear import BinaryLinear
from terpy.nn.cell import Cell
from terpy.nn.choice import Choice
from terpy.nn.dnf import DNF
from terpy.nn.l0_gate import L0Gate
from terpy.nn.operation_choice import OperationChoice
from terpy.nn.perception import cnn, mlp
from terpy.nn.stochastic_binary import StochasticBinary

__all__ = [
    "DNF",
    "Binarizer",
    "BinaryLinear",
    "Cell",
    "Choice",
    "L0Gate",
    "OperationChoice",
    "StochasticBinary",
    "cnn",
    "mlp",
]
