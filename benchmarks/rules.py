"""The rule learner beside RIPPER and CART, on planted formulas, and at scale.

python benchmarks/rules.py tables FOLDER    # CSV files whose target column is `class`
python benchmarks/rules.py alone FOLDER     # without the peers; takes --steps and --method
python benchmarks/rules.py stages FOLDER    # with parts of the learner left out
python benchmarks/rules.py others | scale | rare
"""

import argparse
import resource
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from planted import planted_table

from terpy.rules import learn_rules, stages
from terpy.rules.covering import Search
from terpy.rules.options import Options

Fitted = tuple[Callable[[pd.DataFrame], Any], int]
"""A way to predict, and the literals in the model."""
Learner = Callable[[pd.DataFrame, Any], Fitted]

NO_BEAM = {"Search": partial(Search, widths=())}
STAGES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "one round": (NO_BEAM | {"LATER_ROUNDS": 0}, {"steps": 320}),
    "later rounds": (NO_BEAM, {}),
    "all": ({}, {}),
    "no gradients": ({}, {"steps": 0}),
}
"""What each replaces in the learner, and its options."""


@contextmanager
def stage(name: str) -> Iterator[dict[str, Any]]:
    replaced, options = STAGES[name]
    with patch.dict(vars(stages), replaced):
        yield options


def warm_up() -> None:
    """The first fit imports torch and loads the kernels, which is not training time."""
    terpy(pd.DataFrame({"x": [0, 1]}), ["no", "yes"], steps=1)


def terpy(x: pd.DataFrame, y: Any, **options: Any) -> Fitted:
    rules = learn_rules(x.assign(target=y), "target", **options)
    return rules.predict, rules.literals


def ripper(x: pd.DataFrame, y: Any) -> Fitted:
    """wittgenstein's defaults, with rules for the rarer class."""
    from wittgenstein import RIPPER

    common, rare = pd.Series(y).value_counts().index
    model = RIPPER(random_state=0)
    model.fit(x.assign(target=y), class_feat="target", pos_class=rare)
    return lambda x: np.where(model.predict(x), rare, common), model.ruleset_.count_conds()


def cart(x: pd.DataFrame, y: Any, **settings: Any) -> Fitted:
    """A tree on one-hot categories. Its literals are the tests on the paths to all its leaves."""
    from sklearn.tree import DecisionTreeClassifier

    bits = pd.get_dummies(x)
    model = DecisionTreeClassifier(random_state=0, **settings).fit(bits, y)
    depths = model.tree_.compute_node_depths()[model.tree_.children_left < 0] - 1
    return (
        lambda x: model.predict(pd.get_dummies(x).reindex(columns=bits.columns, fill_value=False)),
        int(depths.sum()),
    )


def measure(learner: Learner, x: pd.DataFrame, y: Any, truth: Any) -> dict[str, float]:
    """Means over five stratified folds. Training sees `y`, and `truth` scores the predictions."""
    from sklearn.model_selection import StratifiedKFold

    results = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
        start = time.perf_counter()
        predict, literals = learner(x.iloc[train], y[train])
        seconds = time.perf_counter() - start
        results.append((100 * np.mean(predict(x.iloc[test]) == truth[test]), literals, seconds))
    means = dict(zip(["%", "literals", "s"], np.mean(results, 0), strict=True))
    return means | {"slowest": max(seconds for *_, seconds in results)}


def compare(tables: Iterable[tuple[str, pd.DataFrame, Any, Any]], seed: int) -> None:
    accuracies = []
    for name, x, y, truth in tables:
        trees = [{}, {"max_depth": 5}, {"min_samples_leaf": 20}]
        found = {
            "terpy": measure(partial(terpy, seed=seed), x, y, truth),
            # The best of three trees on the test folds, which flatters CART.
            "CART": max(
                (measure(partial(cart, **tree), x, y, truth) for tree in trees),
                key=lambda result: result["%"],
            ),
        }
        if len(set(y)) == 2:
            found["RIPPER"] = measure(ripper, x, y, truth)
        accuracies.append({learner: result["%"] for learner, result in found.items()})
        print(pd.DataFrame(found).T.rename_axis(columns=name).round(2), flush=True)
    print("mean %", pd.DataFrame(accuracies).mean(skipna=False).round(2).to_dict())


def csv_tables(folder: Path) -> Iterable[tuple[str, pd.DataFrame, Any, Any]]:
    for path in sorted(folder.glob("*.csv")):
        x = pd.read_csv(path, dtype=object, keep_default_na=False)
        y = x.pop("class").to_numpy(str)
        yield path.stem, x, y, y


def other_tables() -> Iterable[tuple[str, pd.DataFrame, Any, Any]]:
    from sklearn import datasets

    for name in ["iris", "wine", "breast_cancer", "digits"]:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, x, y.to_numpy(str), y.to_numpy(str)
    for noise in [0.1, 0.25]:
        x, truth, y = planted_table(2000, 20, noise, seed=1)
        yield f"planted, {noise:.0%} flipped", x, y.astype(str), truth.astype(str)


def alone(folder: Path, **options: Any) -> None:
    found = {
        n: measure(partial(terpy, **options), x, y, truth) for n, x, y, truth in csv_tables(folder)
    }
    table = pd.DataFrame(found).T
    print(table.round(2), f"mean %: {table['%'].mean():.2f}", sep="\n", flush=True)


def by_stage(folder: Path) -> None:
    for name in STAGES:
        with stage(name) as options:
            print(name)
            alone(folder, **options)


def rare(seeds: int) -> None:
    """A class of 4%, which is 19% where two of 20 numbers are high, and 2.5% elsewhere."""
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.integers(100, size=(120_000, 20)))
        chances = np.where((table[3] >= 70) & (table[11] >= 70), 0.19, 0.025)
        table["y"] = random.random(len(table)) < chances
        rules, fresh = learn_rules(table[:20_000], "y", seed=seed), table[20_000:]
        error = abs(rules.predict_proba(fresh)[:, 1] - chances[20_000:]).mean()
        print(rules, rules.report(fresh).round(3), f"mean error of a chance: {error:.4f}", sep="\n")


def write_large_table(path: Path, rows: int) -> None:
    table, _, noisy = planted_table(rows, 200, 0.05, seed=2)
    table.assign(y=noisy).to_csv(path, index=False)


def learn_large_table(path: Path, rows: int) -> str:
    start = time.perf_counter()
    rules = learn_rules(path, "y")
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    table, truth, _ = planted_table(rows, 200, 0.05, seed=2)
    right = rules.score(table.assign(y=truth))
    return f"{rows} rows: {seconds:.1f} s, {peak:.2f} GB, {rules.literals} literals, {right:.2%}"


def scale() -> None:
    """From a CSV file to rules, each size in a fresh process so that its peak memory is its own."""
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for rows in [25_000, 50_000, 100_000]:
            pool.submit(write_large_table, Path(folder, "table.csv"), rows).result()
            print(
                pool.submit(learn_large_table, Path(folder, "table.csv"), rows).result(), flush=True
            )


def main() -> None:
    parts: dict[str, Callable[[], object]] = {
        "tables": lambda: compare(csv_tables(args.folder), args.seed),
        "alone": lambda: alone(args.folder, seed=args.seed, steps=args.steps, method=args.method),
        "stages": lambda: by_stage(args.folder),
        "rare": lambda: rare(seeds=3),
        "others": lambda: compare(other_tables(), args.seed),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*parts, "scale"])
    parser.add_argument("folder", nargs="?", type=Path, default=Path())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--method", default=Options.method, help="for alone")
    parser.add_argument("--steps", type=int, default=Options.steps, help="for alone")
    args = parser.parse_args()
    if args.part == "scale":
        scale()
        return
    warnings.filterwarnings("ignore", module="wittgenstein")
    warm_up()
    parts[args.part]()


if __name__ == "__main__":
    main()
