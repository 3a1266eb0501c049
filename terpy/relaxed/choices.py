"""A program's open cells as torch choices, one copy for each restart."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from terpy.circuit.layout import OpenCells
from terpy.circuit.one_hot import OneHot
from terpy.estimators.categorical import argmax, for_each_run, hardmax, reverse_axes
from terpy.language import typed as t
from terpy.language.types import Real, bit_count, cell_count, cell_type, shape
from terpy.nn.choice import Choice
from terpy.nn.real_choice import RealChoice
from terpy.relaxed.memory import require_memory
from terpy.relaxed.tuning import REAL_RATES, Tuning, log_uniform

PLACED_MARGIN = 3.0
"""A placed value's logit over the others: odds of 20 to 1, which a few steps can still undo."""
MOST_CHANCES = 50_000
"""A result's `chances` are for a picture, and are saved as text, so more would only cost."""


class NamedModules(nn.Module):
    """Like `nn.ModuleDict`, which refuses such names as `values` and `keys`."""

    def __init__(self, modules: Mapping[str, nn.Module]) -> None:
        super().__init__()
        self._modules.update(modules)

    def __getitem__(self, name: str) -> nn.Module:
        module = self._modules[name]
        assert module is not None
        return module


class Choices(NamedModules):
    """With `by_name`, one `Choice` for each unknown. Without, the fewest, which is faster.

    Each of the `reals` that has an open cell is a `RealChoice`.
    """

    rows: Tensor
    columns: Tensor

    def __init__(
        self, cells: OpenCells, tuning: Tuning, by_name: bool, reals: Sequence[t.Unknown] = ()
    ) -> None:
        require_memory(cells.one_hot.rows * tuning.restarts, tuning.generator.device)
        self.groups = _groups(cells, by_name)
        """For each `Choice`, the positions of its cells."""
        choices, leaves = {}, [np.zeros(0, np.int64)]
        for members in self.groups:
            unknown = cells.unknowns[cells.owners[members[0]]]
            lengths = _shape(cells, members[0]) if by_name else (len(members),)
            size = int(cells.one_hot.sizes[members[0]])
            choice = choices[unknown.symbol.name] = _choice(unknown, size, lengths, tuning)
            firsts = cells.one_hot.offsets[members].reshape(lengths)
            leaves.append((firsts[..., None] + np.arange(choice.weight.shape[-1])).T.ravel())
        open_reals = {each.symbol.name: _real(each, tuning) for each in reals if None in each.fixed}
        super().__init__({**choices, **open_reals})
        self.cells, self.one_hot, self.restarts = cells, cells.one_hot, tuning.restarts
        self.unbiased = tuning.estimator.unbiased
        self.held: slice | None = None
        """Restarts that are at their arg max even in training."""
        self.order = np.concatenate([leaves[0], *self.groups])
        """The cells, one `Choice` after another."""
        self.register_buffer("rows", _inverse(np.concatenate(leaves)), False)
        self.register_buffer("columns", _inverse(self.order), False)

    @property
    def parts(self) -> list[Choice]:
        return [choice for choice in self._modules.values() if isinstance(choice, Choice)]

    @property
    def real_parts(self) -> list[RealChoice]:
        return [real for real in self.children() if isinstance(real, RealChoice)]

    def reals(self) -> Tensor:
        """The open cells of the real unknowns, `[cells, restarts]`, in float64."""
        none = self.rows.new_zeros(0, self.restarts)
        return torch.cat([none, *(real().view(self.restarts, -1).T for real in self.real_parts)])

    def forward(self, reach: Tensor | None = None) -> Tensor:
        """The open cells' leaves, `[leaves, restarts]`. `reach` has its rows in `order`."""
        leaves = self._as_leaves(self._values(reach))
        if self.held is not None:
            hard = self._as_leaves([hardmax(choice.weight) for choice in self.parts])
            leaves[:, self.held] = hard[:, self.held]
        return leaves

    def blocks(self, reach: Tensor | None = None) -> list[Tensor]:
        """The same leaves, left where each `Choice` has them. `rows` says where each leaf is."""
        return self._as_blocks(self._values(reach))

    def _values(self, reach: Tensor | None) -> list[Tensor]:
        if reach is None:
            return [choice() for choice in self.parts]
        pairs = zip(self.parts, reach.split(list(map(len, self.groups))), strict=True)
        return [c(own.view(*c.weight.shape[1:-1], own.shape[1])) for c, own in pairs]

    def chances(self) -> Tensor:
        """How firmly each value is held, `[leaves, restarts]`, with no noise."""
        return self._as_leaves([c.estimator.chances(c.weight.detach()) for c in self.parts])

    def _as_leaves(self, values: list[Tensor]) -> Tensor:
        return torch.cat(self._as_blocks(values)).index_select(0, self.rows)

    def _as_blocks(self, values: list[Tensor]) -> list[Tensor]:
        blocks = [reverse_axes(value).reshape(-1, self.restarts) for value in values]
        return blocks or [torch.zeros(0, self.restarts, device=self.rows.device)]

    def candidates(self) -> NDArray[np.int64]:
        """Each restart's current choices, `[restarts, digits]`."""
        chosen = [argmax(choice.weight).reshape(self.restarts, -1).T for choice in self.parts]
        if not chosen:
            return np.zeros((self.restarts, 0), np.int64)
        digits = torch.cat(chosen).index_select(0, self.columns)
        return digits.cpu().numpy().T.astype(np.int64, "C")

    def whole_candidates(self, runs: Iterable[int]) -> Iterator[list[float]]:
        """These restarts' programs: the positions of their open cells, and then their reals."""
        digits, reals = self.candidates(), self.reals().T.tolist()
        return ([*self.cells.candidate(digits[run]), *reals[run]] for run in runs)

    def place_whole(self, run: int, candidate: Sequence[float]) -> None:
        """The inverse of `whole_candidates`."""
        runs, sizes = torch.tensor([run]), [real.cells for real in self.real_parts]
        cells = len(candidate) - sum(sizes)
        self.place(runs, self.cells.values(list(map(int, candidate[:cells])))[None])
        values = torch.tensor(candidate[cells:], dtype=torch.float64).split(sizes)
        for real, own in zip(self.real_parts, values, strict=True):
            real.place(runs, own)

    @torch.no_grad()
    def place(self, runs: Tensor, candidates: NDArray[np.integer]) -> None:
        """Make these restarts lean firmly towards a candidate each."""
        for members, choice in zip(self.groups, self.parts, strict=True):
            one_hot = OneHot(self.one_hot.sizes[members])
            flags = torch.from_numpy(one_hot.encode(candidates[:, members]).T)
            logits = PLACED_MARGIN * flags.to(choice.weight).contiguous()
            shaped = logits.view(len(runs), *choice.weight.shape[1:])
            choice.weight[runs] = choice.estimator.start(shaped)["weight"]


def _groups(cells: OpenCells, by_name: bool) -> list[NDArray[np.intp]]:
    groups: dict[Hashable, list[NDArray[np.intp]]] = {}
    for unknown, positions in cells.by_unknown():
        key = unknown if by_name else (cells.one_hot.sizes[positions[0]], unknown.prior)
        groups.setdefault(key, []).append(positions)
    return [np.concatenate(parts) for parts in groups.values()]


def _shape(cells: OpenCells, member: int) -> tuple[int, ...]:
    """That of a digit's unknown, if all of it is open; and then its bits, if it is wide."""
    owner = cells.owners[member]
    kind, run = cells.unknowns[owner].symbol.type, cells.digits.runs[owner]
    lengths = shape(kind) if run.cells == cell_count(kind) else (run.cells,)
    return (*lengths, bit_count(run.kind)) if run.in_bits else lengths


def _choice(unknown: t.Unknown, size: int, lengths: tuple[int, ...], tuning: Tuning) -> Choice:
    choice = Choice(
        size,
        (tuning.restarts, *lengths),
        tuning.estimator,
        prior=None if unknown.prior is None else torch.tensor(unknown.prior).log(),
        runs=True,
        generator=tuning.generator,
    ).to(tuning.generator.device)
    settings = tuning.optimizer_settings.items()
    choice.settings = {name: for_each_run(value, choice.weight) for name, value in settings}
    return choice


def _real(unknown: t.Unknown, tuning: Tuning) -> RealChoice:
    kind, cell, generator = unknown.symbol.type, cell_type(unknown.symbol.type), tuning.generator
    assert isinstance(cell, Real)
    count = unknown.fixed.count(None)
    lengths = shape(kind) if count == cell_count(kind) else (count,)
    real = RealChoice(cell.range, (tuning.restarts, *lengths), generator).to(generator.device)
    rates = log_uniform(*REAL_RATES, tuning.restarts, generator)
    real.settings = {"lr": for_each_run(rates, real.weight)}
    return real


def _inverse(permutation: NDArray[np.integer]) -> Tensor:
    inverse = np.empty(len(permutation), np.int64)
    inverse[permutation] = np.arange(len(permutation))
    return torch.from_numpy(inverse)
