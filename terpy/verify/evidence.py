"""What is known about a program. Its status follows from that here, and nowhere else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from terpy.runtime.budget import Cause

Status = Literal["verified", "fits", "trained", "unsolved", "unsatisfiable"]
How = Literal["unchecked", "examples", "sampled", "enumerated", "proved"]
Cut = Cause | Literal["effort", "size"]
"""`effort` is a proof that used up its share of the work, and `size` one too large to try."""
Failure = Mapping[str, Any]


@dataclass(frozen=True)
class Evidence:
    """docs/results.md says what each field means.

    >>> Evidence("", {}, "enumerated", checked=16).status
    'verified'
    >>> Evidence("", {}, "sampled", checked=16, cut_short="timeout").status
    'fits'
    """

    fingerprint: str
    """A hash of the task, with its settings applied, and of the values of its unknowns."""
    settings: Mapping[str, str]
    how: How = "unchecked"
    checked: int = 0
    wrong: int = 0
    cut_short: Cut | None = None
    exact: bool = True
    """Whether one wrong example refutes the program. In training, it only lowers a score."""
    infeasible: bool = False
    """Whether it is proved that no values of the unknowns fit."""
    cost: int | None = None
    least_cost: int | None = None
    """It is proved that nothing cheaper than this fits."""
    failures: tuple[Failure, ...] = ()
    function: str | None = None
    """The name of the Python function that was the spec. No save holds the function itself."""
    has_reals: bool = False
    """With reals, no check can cover every case."""
    mean_absolute_error: float | None = None
    r2: float | None = None
    """These two are of the real outputs, on the examples that were checked."""

    @property
    def status(self) -> Status:
        if not self.exact:
            return "trained"
        if self.wrong or self.how == "unchecked":
            return "unsatisfiable" if self.infeasible else "unsolved"
        whole = self.how in ("enumerated", "proved") and not self.cut_short
        return "verified" if whole and not self.has_reals else "fits"

    @property
    def fits(self) -> bool:
        return self.status in ("verified", "fits")

    @property
    def optimal(self) -> bool | None:
        """Whether the program fits, and nothing cheaper does. None without a cost."""
        if self.cost is None:
            return None
        return self.fits and not self.cut_short and self.cost == self.least_cost

    def to_json(self) -> dict[str, Any]:
        left_out = {
            "failures",
            *(() if self.has_reals else ("has_reals", "mean_absolute_error", "r2")),
        }
        return {name: value for name, value in vars(self).items() if name not in left_out}
