"""A perception task that trains in a second: the tensors are noisy one-hot codes."""

import numpy as np
import torch

import terpy
from terpy.data.pools import Pool
from terpy.spec.dataset import Dataset

SOURCE = """
const N = 2
input seen: tensor(3)[N]
output y: int(40)
param weight: int(1, 4)
net read: tensor(3) -> int(3) = mlp(8)
pool codes: int(3) -> tensor(3)

y = choose(weight * sum([read(t) for t in seen]), max([read(t) for t in seen]))

spec:
    let d = random(int(3)[N])
    seen = [codes(v) for v in d]
    y = 2 * sum(d)
"""
TASK = terpy.parse(SOURCE)


def codes():
    labels = np.arange(300) % 3
    images = 4 * np.eye(3)[labels] + np.random.default_rng(0).normal(0, 0.2, (300, 3))
    return Pool(images.astype(np.float32), labels, np.arange(300) >= 240)


def write_files(folder):
    """The arguments that name the task and its pool on the command line."""
    (folder / "task.terpy").write_text(SOURCE)
    np.savez(folder / "codes.npz", **vars(codes()))
    return [str(folder / "task.terpy"), "--pool", f"codes={folder / 'codes.npz'}"]


def train(**options):
    return terpy.train(TASK, **{"pools": {"codes": codes()}, "restarts": 8, "threads": 1} | options)


def weights(result):
    return torch.cat([p.flatten() for p in result.program.networks.parameters()]).numpy(force=True)


def drawn(count, seed=0):
    """Examples of the task, as one array for each name."""
    data = Dataset(TASK.program, pools={"codes": codes()})
    return data.spec.sample(count, np.random.default_rng(seed)).columns


# The two comparisons share a reading, so the relaxation is wrong.
RISING = terpy.parse("""
input seen: tensor(3)[3]
output y: bool
net read: tensor(3) -> int(3) = mlp(8)
pool codes: int(3) -> tensor(3)
let d = [read(t) for t in seen]
y = d[0] <= d[1] and d[1] <= d[2]
spec:
    let v = random(int(3)[3])
    seen = [codes(x) for x in v]
    y = v[0] <= v[1] and v[1] <= v[2]
""")


def rising(**options):
    notes = []
    options = {"pools": {"codes": codes()}, "steps": 6, "threads": 1} | options
    return terpy.train(RISING, progress=notes.append, **options), notes[0].note
