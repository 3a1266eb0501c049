"""The search methods by name. Torch and the SAT solver are imported only when they are used."""

from importlib.util import find_spec

from terpy.errors import TerpyError, import_extra, unknown_name
from terpy.search.anneal import Anneal
from terpy.search.evolve import Evolve
from terpy.search.sat import Sat
from terpy.search.searcher import Searcher, Setup

WITHOUT_GRADIENT: dict[str, type[Searcher]] = {"anneal": Anneal, "evolve": Evolve, "sat": Sat}


def gradient_methods() -> list[str]:
    from terpy.estimators import ESTIMATORS

    return list(ESTIMATORS)


def check_method(name: str) -> None:
    if name == "sat":
        import_extra("pysat.solvers", "sat")
    if name != "auto" and name not in WITHOUT_GRADIENT and name not in gradient_methods():
        known = ["auto", *gradient_methods(), *WITHOUT_GRADIENT]
        raise TerpyError(unknown_name("method", name, known))


def has_sat() -> bool:
    try:
        return find_spec("pysat") is not None
    except (ImportError, ValueError):
        return False


def new_searcher(setup: Setup) -> Searcher:
    if setup.method in WITHOUT_GRADIENT:
        return WITHOUT_GRADIENT[setup.method](setup)
    from terpy.search.gradient import Gradient

    return Gradient(setup)
