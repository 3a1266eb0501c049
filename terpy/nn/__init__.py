"""Blocks with discrete parameters, for any torch model."""

from terpy.nn.choice import Choice

__all__ = ["Choice"]
