"""The settings that fix the course of a training run, and so are saved with it."""

import hashlib
from dataclasses import dataclass
from numbers import Real

import numpy as np

from terpy.circuit.lowering import Lowered
from terpy.errors import TerpyError, unknown_name
from terpy.runtime import costs
from terpy.runtime.options import SAMPLES, InferenceOptions, check_counts
from terpy.runtime.overhead import uncharged
from terpy.search.methods import gradient_methods
from terpy.spec.dataset import Dataset

ANNEAL = "anneal"
NETWORK_RATE = 3e-3
"""Three times Adam's usual rate: runs are short, and the final decay takes out the noise."""
TENSORS_A_STEP = 192
"""Enough that the networks outweigh a step's fixed costs. More would only make steps rarer."""
BATCH_SIZES = (4, 64)
"""Fewer examples rank the restarts too noisily, and more teach little more for their time."""
RESTARTS = (16, 128)
"""Fewer seldom find the program, and more seldom find it sooner."""
HELD_OUT_ONE_IN = 10
"""With nothing else to test on, this part of the given examples is held out."""
FEWEST_TO_SPLIT = 50
"""Under five held-out examples would say little, and the rest are too few to spare them."""


@dataclass(frozen=True)
class Plan:
    method: str
    seed: int
    restarts: int
    batch_size: int
    rates: dict[str, float]
    """Each network's share of the learning rate; 0 if it is frozen."""
    data: str
    """As `Dataset.describe` has it, for messages."""
    digest: str | None = None
    """Of what is trained on. Format 1 has none."""
    inference: str = "independent"
    """A save that does not say ran on the relaxation."""
    samples: int = SAMPLES
    lr: float = NETWORK_RATE
    epochs: int | None = None
    centred: bool = False
    whitened: bool = False

    @property
    def frozen(self) -> list[str]:
        """The networks that are not trained."""
        return [name for name, rate in self.rates.items() if not rate]

    @property
    def inference_options(self) -> InferenceOptions:
        return InferenceOptions(self.inference, self.samples)


@dataclass(frozen=True)
class PlanOptions:
    """What a caller asks for, which may leave the sizes to the task."""

    method: str
    seed: int
    restarts: int | None
    batch_size: int | None
    inference: InferenceOptions
    lr: float | None
    epochs: int | None

    def __post_init__(self) -> None:
        check_counts(restarts=self.restarts, batch_size=self.batch_size, epochs=self.epochs)
        is_rate = isinstance(self.lr, Real) and self.lr is not True and 0 < self.lr <= 1000
        if self.lr is not None and not is_rate:
            raise TerpyError(f"lr must be a number above 0 and at most 1000, not {self.lr!r}")
        if self.method not in ("auto", ANNEAL) and self.method not in gradient_methods():
            known = ["auto", *gradient_methods(), ANNEAL]
            raise TerpyError(unknown_name("training method", self.method, known))

    def plan(self, lowered: Lowered, rates: dict[str, float], data: Dataset) -> Plan:
        if self.lr is not None and not any(rates.values()):
            raise TerpyError("lr is the networks' learning rate, and there is no network to train")
        size = int(self.batch_size or default_batch_size(lowered))
        restarts = int(self.restarts or default_restarts(lowered, size))
        return Plan(
            self.method,
            self.seed,
            restarts,
            size,
            rates,
            data.describe(),
            inference=self.inference.name,
            samples=int(self.inference.samples),
            lr=float(self.lr or NETWORK_RATE),
            epochs=self.epochs and int(self.epochs),
            centred=True,
            # A search ends soon after its program is found, and whitening then only overfits.
            whitened=not lowered.layout.choices.cells,
        )


def default_batch_size(lowered: Lowered) -> int:
    tensors = {number for call in lowered.calls for number in call.tensors}
    # A network of several tensors reads each again in every call.
    joined = sum(len(call.arguments) for call in lowered.calls if call.arguments[1:])
    return int(np.clip(TENSORS_A_STEP // max(1, len(tensors), joined), *BATCH_SIZES))


def default_restarts(lowered: Lowered, batch_size: int) -> int:
    """So many that the circuit costs about as much as the networks."""
    terms = round(costs.NETWORK_STEP / costs.FLOAT_TERM)
    affordable = terms // (batch_size * max(1, lowered.circuit.terms))
    return int(np.clip(affordable, *RESTARTS)) if lowered.layout.choices.cells else 1


def hold_out_some(data: Dataset, seed: int) -> None:
    if not data.has_spec and not data.test and len(data.examples) >= FEWEST_TO_SPLIT:
        order = np.random.default_rng([seed, 5]).permutation(len(data.examples))
        count = len(order) // HELD_OUT_ONE_IN
        data.examples, data.test = data.examples[order[count:]], data.examples[order[:count]]


@uncharged()
def digest_of(data: Dataset) -> str:
    """Of the examples to train on and of the pools that were given, whatever files held them."""
    arrays = [data.examples.columns[name] for name in sorted(data.examples.columns)]
    for name in sorted(data.pool_sources):
        pool = data.pools[name]
        arrays += [pool.images, pool.labels.astype(np.int64), pool.is_test.astype(np.bool_)]
    digest = hashlib.sha256()
    for array in arrays:
        # An array of Python's integers holds only their addresses.
        digest.update(
            np.ascontiguousarray(array.astype(str) if array.dtype == object else array).data
        )
    return digest.hexdigest()
