"""Reading NumPy's .npz files, never through pickle."""

import zlib
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile

import numpy as np

from terpy.errors import DataError


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return {key: np.asarray(archive[key]) for key in archive}
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror or error}") from None
    except (
        BadZipFile,
        EOFError,
        MemoryError,
        RuntimeError,
        SyntaxError,
        TokenError,
        ValueError,
        zlib.error,
    ) as error:
        raise DataError(
            f"{path} is damaged, or is not an .npz file of plain arrays ({error})"
        ) from None
