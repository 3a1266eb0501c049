"""The errors that terpy raises on purpose, and the import of optional packages."""

import importlib
from collections.abc import Iterable
from difflib import get_close_matches
from types import ModuleType


class TerpyError(Exception):
    """The root of all errors: bad input, with a message that names the cause."""


class DataError(TerpyError, ValueError):
    """A mistake in examples, a table, a pool or a saved model."""


class JobError(TerpyError):
    """Another process of a `torchrun` job has gone."""


class MissingExtraError(TerpyError, ImportError):
    """A feature needs an optional package that is not installed."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among the known ones; empty if none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean '{by_folded[close[0]]}'?" if close else ""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not a known `kind`, with the closest or all of them."""
    names = list(known)
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    hint = did_you_mean(name, names) or (f"choose from {listed}" if names else "there are none")
    return f"no {kind} is named '{name}'; {hint}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs the '{extra}' extra: in terpy's folder, run pip install \".[{extra}]\""
        ) from error
