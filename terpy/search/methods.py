"""The search methods by name. Torch is imported only when it is used."""

from terpy.errors import TerpyError, unknown_name
from terpy.runtime.overhead import uncharged
from terpy.search.anneal import Anneal
from terpy.search.evolve import Evolve
from terpy.search.sat import Sat
from terpy.search.searcher import Searcher, Setup
from terpy.search.tidy import can_edit

WITHOUT_GRADIENT: dict[str, type[Searcher]] = {"anneal": Anneal, "evolve": Evolve, "sat": Sat}


def gradient_methods() -> list[str]:
    with uncharged():
        from terpy.estimators import ESTIMATORS

    return list(ESTIMATORS)


def check_method(name: str) -> None:
    if name != "auto" and name not in WITHOUT_GRADIENT and name not in gradient_methods():
        known = ["auto", *gradient_methods(), *WITHOUT_GRADIENT]
        raise TerpyError(unknown_name("method", name, known))


def new_searcher(setup: Setup) -> Searcher:
    if setup.method == "anneal" and can_edit(setup.space):
        from terpy.search.expressions.rewrite import Rewrite

        return Rewrite(setup)
    if setup.method in WITHOUT_GRADIENT:
        return WITHOUT_GRADIENT[setup.method](setup)
    with uncharged():
        from terpy.search.gradient import Gradient

    return Gradient(setup)
