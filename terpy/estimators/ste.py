"""The straight-through estimator."""

from torch import Tensor
from torch.nn.functional import normalize

from terpy.estimators.base import Estimator
from terpy.estimators.categorical import centred, draw, hardmax, softmax, straight_through
from terpy.estimators.noise import AdaptiveNoise


class STE(Estimator):
    """The one-hot arg max of a latent clipped to [0, 1], passed straight through.

    The estimator is from Bengio et al. 2013, and the clipped latent from Courbariaux et al. 2015.

    The gradient goes to the latent, less its mean over the values, which moves no choice. A
    random choice is sampled, and takes the gradient of its probabilities.

    >>> STE().relax({"weight": torch.tensor([0.4, 0.6])})
    tensor([0., 1.])
    """

    name = "ste"

    def start(self, logits: Tensor) -> dict[str, Tensor]:
        return {"weight": softmax(logits)}

    def chances(self, weight: Tensor) -> Tensor:
        return normalize(weight.clamp(0, 1), 1, -1)

    def relax(
        self, parameters: dict[str, Tensor], *, runs: bool = False, reach: Tensor | None = None
    ) -> Tensor:
        latent = parameters["weight"]
        # Clipping here, not after the update, lets any optimiser train the latent.
        latent.data.clamp_(0, 1)
        return straight_through(hardmax(latent), centred(latent))

    def sample(self, logits: Tensor, *, runs: bool = False, reach: Tensor | None = None) -> Tensor:
        return straight_through(draw(logits, self.generator), softmax(logits))


class NoisySTE(AdaptiveNoise, STE):
    """`STE` with adaptive noise.

    >>> sorted(NoisySTE().start(torch.zeros(2)))
    ['noise', 'weight']
    """

    name = "ste-noise"
