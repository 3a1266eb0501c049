"""Optimisers for discrete choices."""

from terpy.optim.adam import RunwiseAdam
from terpy.optim.bop import Bop
from terpy.optim.combined import Combined

__all__ = ["Bop", "Combined", "RunwiseAdam"]
