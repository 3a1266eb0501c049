"""A run's state inside a saved model: its structure as JSON, and its tensors as arrays."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from terpy.data.archive import Archive
from terpy.errors import DataError

FIELD = "training"


def to_archive(state: dict[str, Any]) -> Archive:
    arrays: dict[str, Any] = {}

    def plain(item: Any) -> Any:
        if isinstance(item, Tensor):
            name = f"{FIELD}.{len(arrays)}"
            arrays[name] = item.detach().cpu().numpy()
            return {"tensor": name}
        if isinstance(item, dict):
            return {"items": [[key, plain(value)] for key, value in item.items()]}
        return [plain(part) for part in item] if isinstance(item, list | tuple) else item

    return Archive(FIELD, arrays, {FIELD: json.dumps(plain(state))})


def from_archive(archive: Archive, path: Path) -> dict[str, Any]:
    if FIELD not in archive.fields:
        raise DataError(f"{path} holds no training run to resume; --net starts from its networks")

    def revive(item: dict[str, Any]) -> Any:
        return (
            torch.tensor(archive.arrays[item["tensor"]])
            if "tensor" in item
            else dict(item["items"])
        )

    state: dict[str, Any] = json.loads(archive.fields[FIELD], object_hook=revive)
    return state
