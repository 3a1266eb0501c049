"""Reading and writing users' files, with errors that name the file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from terpy.errors import DataError


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, without a byte-order mark and with plain line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text; save it as UTF-8") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` in one step, only if the block succeeds."""
    scratch = path.parent / f".{path.stem}.{uuid4().hex[:8]}{path.suffix}"
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"cannot make the folder {path}: {error.strerror}") from None


def check_writable(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse before a long job a path that would fail after it, or that the job reads."""
    if path.resolve() in {Path(read).resolve() for read in inputs if read}:
        raise DataError(f"saving to {path} would overwrite an input; choose another name")
    if path.is_dir():
        raise DataError(f"cannot write {path}: it is a folder")
    try:
        TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror}") from None
