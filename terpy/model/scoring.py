"""Scoring a result's discrete program on held-out examples."""

from terpy.model.dataset import Dataset
from terpy.model.result import Result

HELD_OUT = 2000
MOST_TENSORS = 30_000


def scored(result: Result, data: Dataset, seed: int, count: int | None = None) -> Result:
    """Fill in `test`, `failures` and `nets`."""
    program = result.program
    tensors = len(program.networks.places) if program.networks else 0
    count = count or max(100, min(HELD_OUT, MOST_TENSORS // max(1, tensors)))
    score = program.score(data.held_out(count, seed))
    if score.examples:
        result.test, result.mean_absolute_error = score.summary(), score.mean_absolute_error
        result.checked = result.checked or score.examples
        result.failures = result.failures or score.failures
    if program.networks and (data.has_spec or data.pool_sources):
        from terpy.model.net_scores import net_scores

        result.nets = net_scores(program, data.pools)
    return result
