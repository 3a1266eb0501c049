"""What a save may replace: the one policy for every file that terpy writes.

docs/saving.md states it for users. Each kind of file only says what it holds, as `Contents`.
"""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from terpy.errors import DataError
from terpy.files import Writer, check_writable, is_stream, unused_name, write_file
from terpy.runtime.overhead import uncharged

LOG = logging.getLogger(__name__)
FORCE = "--force (in Python, force=True)"


class Grade(IntEnum):
    DISPOSABLE = 0
    """An unsolved program, or a picture."""
    UNRANKED = 1
    """No other one can stand in for it: a trained model, a rule set, or examples."""
    FITS = 2
    VERIFIED = 3


@dataclass(frozen=True)
class Contents:
    subject: str
    """What it is of, in words. Editing the task does not change this."""
    grade: Grade = Grade.UNRANKED
    revision: str = ""
    """A digest of the task's text. Only results of one revision can be compared."""
    cost: int | None = None
    digest: str = ""
    """Of what was learned, if the file has other things too, such as a time."""

    def has_subject_of(self, other: "Contents") -> bool:
        return self.subject == other.subject or self.revision == other.revision != ""

    def is_worse_than(self, old: "Contents") -> bool:
        if self.grade == Grade.DISPOSABLE:
            return old.grade > self.grade
        if self.revision != old.revision:
            return False
        return (self.grade, -self._price) < (old.grade, -old._price)

    def supersedes(self, old: "Contents") -> bool:
        """Whether nothing is lost if this, which is no worse, replaces `old`."""
        if old.grade == Grade.DISPOSABLE or self.digest == old.digest != "":
            return True
        # One that only fits may have been learned from other examples than the old one.
        proved = self.grade == Grade.VERIFIED and old.grade != Grade.UNRANKED
        return proved and self.revision == old.revision and self._price <= old._price

    @property
    def _price(self) -> float:
        return math.inf if self.cost is None or self.grade < Grade.FITS else self.cost


class Destination:
    """Where one job saves. Make it before the work, since that is when it refuses.

    `identify` tells what a file holds, or gives None if terpy did not write it as it is.
    """

    @uncharged()
    def __init__(
        self,
        path: Path,
        planned: Contents,
        identify: Callable[[Path], Contents | None],
        inputs: Iterable[Path] = (),
        force: bool = False,
        resumed: bool = False,
    ) -> None:
        self.path, self.identify, self.force = path, identify, force
        self.asked, self.own = path, identify(path) if resumed else None
        """What this job last left in the file."""
        check_writable(path, inputs)
        if self._is_taken() and not self.own:
            old = identify(path)
            if old is None or not planned.has_subject_of(old):
                what = f"holds {old.subject}" if old else "is another file, or has been edited"
                raise DataError(
                    f"saving {planned.subject} would overwrite {path}, which {what}; "
                    f"choose another name, or pass {FORCE}"
                )

    def write(self, new: Contents, writer: Writer) -> Path:
        """Give the path written. A later write of this job replaces this one."""
        asked, path, keep_old = self.path, self.path, False
        if self._is_taken() and not ((old := self.identify(asked)) and old == self.own):
            if self.own or old is None or not new.has_subject_of(old):
                path, reason = unused_name(self.asked, "new"), "has changed meanwhile"
            elif new.is_worse_than(old):
                path, reason = unused_name(self.asked, "new"), "holds a better result"
            else:
                keep_old = not new.supersedes(old)
        if kept := write_file(path, writer, keep_old, like=asked):
            LOG.warning(f"the earlier {asked} is kept as {kept}; {FORCE} keeps no copy")
        if path != asked:
            LOG.warning(f"{asked} {reason}, so this one is saved as {path}; {FORCE} replaces it")
        self.path, self.own = path, new
        return path

    def _is_taken(self) -> bool:
        path = self.path
        return not (self.force or is_stream(path)) and path.exists() and path.stat().st_size > 0
