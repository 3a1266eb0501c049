"""Choices with no latent, for the Bop optimiser."""

from torch import Tensor

from terpy.estimators.categorical import hardmax
from terpy.estimators.noise import AdaptiveNoise
from terpy.estimators.ste import STE


class Bop(STE):
    """The weight is the one-hot choice, and `terpy.optim.Bop` flips it (Helwegen et al. 2019).

    A random choice has no weight to flip, so it is sampled straight through, as by `STE`.

    >>> Bop().start(torch.tensor([0.3, -1.0, 0.9]))
    {'weight': tensor([0., 0., 1.])}
    """

    name = "bop"
    flips = True

    def start(self, logits: Tensor) -> dict[str, Tensor]:
        return {"weight": hardmax(logits)}

    def relax(
        self, parameters: dict[str, Tensor], *, runs: bool = False, reach: Tensor | None = None
    ) -> Tensor:
        return parameters["weight"]


class NoisyBop(AdaptiveNoise, Bop):
    """`Bop` with adaptive noise (Lu, Neural DNF).

    >>> NoisyBop().start(torch.zeros(2))["noise"]
    tensor([0.2000])
    """

    name = "bop-noise"
