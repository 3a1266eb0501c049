"""Reading and writing users' files, with errors that name the file.

What a write may replace is decided in `terpy.data.overwriting`.
"""

import filecmp
import os
import stat
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO
from uuid import uuid4

from terpy.errors import DataError

Writer = Callable[[BinaryIO], object]
"""Writes a file's whole contents. It may be called again."""


def as_path(given: object, name: str) -> Path:
    """An argument from Python, which `name` calls by its keyword."""
    if not isinstance(given, str | os.PathLike) or "\0" in str(given):
        raise DataError(f"{name} must be a file's path, not {given!r}")
    return Path(given)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, without a byte-order mark and with plain line ends."""
    try:
        return plain_line_ends(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def composed(text: str) -> str:
    """One spelling for ü, which may also be saved as u and a combining mark."""
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """The text without differences of letter case, spacing and Unicode composition."""
    return composed(" ".join(composed(text).split()).casefold())


def without_leading_zeros(text: str) -> str:
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"cannot make the folder {path}: {error.strerror}") from None


def is_same_file(path: Path, other: Path) -> bool:
    """Whether both exist and are one file, however they are spelled or linked."""
    try:
        return path.samefile(other)
    except (OSError, ValueError):
        return False


def is_stream(path: Path) -> bool:
    """Whether it is written into, not replaced: a pipe, a device, or this process's own output."""
    with _writing(path):
        found = _status(path)
    if found is None or stat.S_ISDIR(found.st_mode):
        return False
    return not stat.S_ISREG(found.st_mode) or _own_descriptor(found) is not None


def format_suffix(path: Path, for_streams: str) -> str:
    """The suffix in lower case. A stream such as /dev/stdout needs none."""
    return path.suffix.lower() or (for_streams if is_stream(path) else "")


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse before a long job a path that would fail after it, or that the job reads."""
    with _writing(path):
        if path.is_dir():
            raise DataError(f"cannot write {path}: it is a folder")
        if path.is_file() and any(is_same_file(path, read) for read in inputs):
            raise DataError(f"saving to {path} would overwrite an input; choose another name")
        if not is_stream(path):
            TemporaryFile(dir=_target(path).parent).close()


def write_file(
    path: Path, writer: Writer, keep_old: bool = False, like: Path | None = None
) -> Path | None:
    """Replace the file that `path` leads to in one step, or write into it if it is a stream.

    The permissions are those of `like`, by default the file that is there. With `keep_old`, a file
    with other contents is first renamed, and its new name is returned.
    """
    with _writing(path):
        if is_stream(path):
            own = _own_descriptor(path.stat())
            # Opening a redirected output again would lose its place in the file.
            with path.open("wb") if own is None else os.fdopen(os.dup(own), "wb") as file:
                writer(file)
            return None
        target, kept = _target(path), None
        prefix = f".terpy-{zlib.crc32(os.fsencode(target.name)):08x}-"
        while True:
            scratch = target.with_name(f"{prefix}{uuid4().hex[:8]}.part")
            try:
                _write_scratch(scratch, writer, _status(like or target))
                # Another writer of this file may sweep the scratch away; then it is written again.
                with suppress(FileNotFoundError):
                    if keep_old and target.exists() and not filecmp.cmp(scratch, target, False):
                        kept = target.rename(unused_name(target, "old"))
                    scratch.replace(target)
                    break
            finally:
                scratch.unlink(missing_ok=True)
        for left_by_a_kill in target.parent.glob(f"{prefix}*.part"):
            with suppress(OSError):
                left_by_a_kill.unlink()
        return kept


def unused_name(path: Path, word: str) -> Path:
    """For `a.csv` and `old`, the first of `a.old1.csv`, `a.old2.csv`, ... that is free."""
    names = (path.with_name(f"{path.stem}.{word}{number}{path.suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _write_scratch(scratch: Path, writer: Writer, like: os.stat_result | None) -> None:
    def create(name: str, flags: int) -> int:
        # It is private until it has the group that the old permissions were meant for.
        return os.open(name, flags, 0o666 if like is None else like.st_mode & 0o600)

    with open(scratch, "xb", opener=create) as file:
        if like is not None and os.name == "posix":
            for owner in ((-1, like.st_gid), (like.st_uid, -1)):
                with suppress(OSError):
                    os.fchown(file.fileno(), *owner)
            same_group = os.fstat(file.fileno()).st_gid == like.st_gid
            with suppress(OSError):  # Some file systems have no permissions.
                os.fchmod(file.fileno(), like.st_mode & (0o777 if same_group else 0o707))
        writer(file)
        file.flush()
        os.fsync(file.fileno())


def _target(path: Path) -> Path:
    return path.resolve() if path.is_symlink() else path


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _own_descriptor(found: os.stat_result) -> int | None:
    """1 or 2, if the file is this process's standard output or error."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(found, os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror or error}") from None
