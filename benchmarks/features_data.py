"""The cases of `features.py` that work on tables, pictures and saved models."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from timing import Case

import terpy
from terpy.data.readers import read_examples
from terpy.rules import learn_rules
from terpy.spec.dataset import Dataset

PICTURES = """input image: tensor(3, 32, 32)
output y: bool
pool photos: bool -> tensor(3, 32, 32)
net look: tensor(3, 32, 32) -> bool = cnn()
y = look(image)
spec:
    y = random(bool)
    image = photos(y)
"""


def reading(suffix: str, rows: int) -> Callable[[Path, int], Case]:
    def case(folder: Path, times: int) -> Case:
        (task := folder / "row.terpy").write_text("input x: real[5]\ninput k: int(9)[5]")
        rng, shape = np.random.default_rng(0), (5, rows * times)
        columns = {"x": rng.normal(size=shape).round(4), "k": rng.integers(9, size=shape)}
        table = pd.DataFrame({f"{name}[{n}]": columns[name][n] for name in "xk" for n in range(5)})
        path, program = folder / f"rows{suffix}", terpy.load(task).program
        (table.to_csv if suffix == ".csv" else table.to_excel)(path, index=False)
        return lambda: read_examples(path, program), f"check {task} --examples {path}"

    return case


def pooling(folder: Path, times: int) -> Case:
    (task := folder / "pictures.terpy").write_text(PICTURES)
    rng, pool, program = np.random.default_rng(0), folder / "pool", terpy.load(task).program
    for number in range(200 * times):
        (label := pool / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(64, 64, 3), dtype="u1")).save(
            label / f"{number}.jpg"
        )
    return (
        lambda: Dataset(program, pools={"photos": pool}).spec.sample(10, rng),
        f"sample {task} --pool photos={pool} --save {folder}/pictures.npz --force",
    )


def rules(folder: Path, times: int) -> Case:
    cells = np.random.default_rng(0).integers(9, size=(2000 * times, 12))
    table = pd.DataFrame(cells).add_prefix("c")
    table["class"] = (table.c0 > 4) & (table.c1 < 3) | (table.c2 == 7)
    table.to_csv(path := folder / "table.csv", index=False)
    return lambda: learn_rules(path, "class"), f"rules {path} --target class"


def saving(folder: Path, times: int) -> Case:
    net = f"net f: tensor(1000) -> bool = mlp({200 * times})"
    task = terpy.parse(f"input t: tensor(1000)\noutput y: bool\n{net}\ny = f(t)")
    result, path = task.module(restarts=1).result(), folder / f"model{times}.safetensors"
    np.savez(folder / "one.npz", t=np.zeros((1, 1000)))
    return lambda: terpy.restore(result.save(path)), f"run {path} --examples {folder}/one.npz"


CASES = {
    "read 10,000 rows of CSV": reading(".csv", 10_000),
    "read 1,000 rows of xlsx": reading(".xlsx", 1000),
    "a pool of 200 pictures": pooling,
    "rules on 2,000 rows": rules,
    "save and restore 200,000 weights": saving,
}
