"""Capturing a step as a CUDA graph, so that each later one is a single launch."""

from collections.abc import Callable

import torch

from terpy.language.garbage import uncollected

WARM_UP_STEPS = 3
"""As in torch's own `make_graphed_callables`."""


def captured(step: Callable[[], None], generator: torch.Generator) -> Callable[[], None]:
    """`step` must change its state only in place, and must never wait for the device."""
    with torch.cuda.device(generator.device):
        # Left to itself, torch captures on a stream of whichever card it used first.
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        _warm_up(step, stream)
        if torch.__version__ < "2.14":  # Later versions find the generator by themselves.
            graph.register_generator_state(generator)
        # To destroy an earlier search's graph during a capture would spoil that capture.
        with uncollected(), torch.cuda.graph(graph, stream=stream):
            step()
    return graph.replay


def _warm_up(step: Callable[[], None], stream: torch.cuda.Stream) -> None:
    """The first steps build the kernels and the optimiser's state, which a capture cannot."""
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_STEPS):
                step()
    finally:
        torch.cuda.current_stream().wait_stream(stream)
