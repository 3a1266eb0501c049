"""The cases of `features.py` that read, lower, run and export a program."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from timing import Case

import terpy
from terpy.data.writers import examples_destination, write_examples
from terpy.report.explanation import Explanation
from terpy.runtime.options import InferenceOptions
from terpy.spec.dataset import Dataset

LISTS = {
    "filter": "output ys: int(8)[..N]\nys = [x for x in xs if x > k]",
    "sort": "output ys: int(8)[..N]\nys = sorted([x ^ k for x in xs])",
    "index in a loop over": "output y: bool\ny = any(x > xs[k] for x in xs)",
}
RUNNING_SUM = """const N = 1
input x: int(10)[N]
output y: int(10)
var total: int(10) = 0
for digit in x:
    if digit > total // 2: total = (total + digit) % 10
y = total
"""


def parsing(folder: Path, times: int) -> Case:
    lines = (f"let v{n} = (x * {n} + 1) % 7 if x > {n % 7} else x" for n in range(100 * times))
    (path := folder / "long.terpy").write_text("\n".join(["input x: int(7)", *lines]))
    return lambda: terpy.load(path), f"check {path}"


def reading_sygus(folder: Path, times: int) -> Case:
    words = np.random.default_rng(0).integers(2**63, size=1000 * times).tolist()
    lines = [
        "(synth-fun f ((x (_ BitVec 64))) (_ BitVec 64))",
        *(f"(constraint (= (f #x{x:016x}) #x{x & -x:016x}))" for x in words),
        "(check-synth)",
    ]
    (path := folder / "examples.sl").write_text("\n".join(lines))
    return lambda: terpy.load(path), f"check {path}"


def explained(task: str | Path, **settings: int) -> Case:
    return (
        lambda: Explanation.of(terpy.load(task, **settings), InferenceOptions()),
        f"explain {task}" + "".join(f" --set {name}={value}" for name, value in settings.items()),
    )


def explaining(_: Path, times: int) -> Case:
    return explained("assembly_list_k", STEPS=16 * times)


def listing(body: str) -> Callable[[Path, int], Case]:
    def case(folder: Path, times: int) -> Case:
        head = "const N = 1\ninput xs: int(8)[..N]\nparam k: int(8)\n"
        (path := folder / "list.terpy").write_text(head + body)
        return explained(path, N=20 * times)

    return case


def wide_module(_: Path, times: int) -> Case:
    text = f"const M = {4096 * times}\ninput a, b: int(M)\noutput y: int(M)\n"
    text += "y = choose(a + b, a - b, a * b, a & b) % M"
    return lambda: terpy.parse(text).module(), ""


def inferring(inference: str) -> Callable[[Path, int], Case]:
    def case(_: Path, times: int) -> Case:
        model = terpy.parse(RUNNING_SUM, N=20 * times).module(restarts=1, inference=inference)
        logits = torch.randn(32, 20 * times, 10, generator=torch.manual_seed(0), requires_grad=True)
        y = torch.full([32], 9)
        return lambda: model.log_prob({"x": logits.softmax(-1), "y": y}).sum().backward(), ""

    return case


def sampling(folder: Path, times: int) -> Case:
    spec, count = Dataset(terpy.load("block_list_k").program).spec, 10_000 * times
    command = f"sample block_list_k --count {count} --save {folder}/sample.jsonl --force"
    return lambda: spec.sample(count, np.random.default_rng(0)), command


def learned(folder: Path, count: int) -> tuple[terpy.Result, Path, Path]:
    """A result, its saved source, and a file of examples."""
    result = terpy.solve("block_access")
    program = result.program.task.program
    file = examples_destination(folder / "examples.jsonl", program, [], True)
    write_examples(file, Dataset(program).spec.sample(count, np.random.default_rng(0)), program)
    return result, result.save(folder / "access.terpy"), folder / "examples.jsonl"


def running(folder: Path, times: int) -> Case:
    result, source, examples = learned(folder, 10_000 * times)
    return lambda: result.predict(examples), f"run {source} --examples {examples}"


def testing(folder: Path, times: int) -> Case:
    result, source, examples = learned(folder, 10_000 * times)
    return lambda: terpy.score(result, examples), f"test {source} --test {examples}"


def predicting_chances(folder: Path, times: int) -> Case:
    result, source, examples = learned(folder, 1000 * times)
    return lambda: result.predict_proba(examples), f"run {source} --examples {examples} --explain"


def exporting(folder: Path, times: int) -> Case:
    lines = (f"y = (y * choose(2, 3) + x) % 7 if y > {n % 6} else x" for n in range(20 * times))
    head = ["input x: int(7)", "output y: int(7)", "example x = 0 -> y = 0", "y = x"]
    (path := folder / "steps.terpy").write_text("\n".join([*head, *lines]))
    result, module = terpy.solve(path), folder / "steps.py"
    return lambda: result.save(module, force=True), f"solve {path} --save {module} --force"


CASES = {
    "parse and check 100 lines": parsing,
    "read SyGuS with 1,000 examples": reading_sygus,
    "explain 16 rounds": explaining,
    **{f"explain: {name} a list of 20": listing(body) for name, body in LISTS.items()},
    "a module on `int(4096)`": wide_module,
    **{f"{kind} `log_prob` of 20 digits": inferring(kind) for kind in ("exact", "sampled")},
    "sample 10,000": sampling,
    "run 10,000 examples": running,
    "test on 10,000 examples": testing,
    "`predict_proba` on 1,000 examples": predicting_chances,
    "export 20 lines to Python": exporting,
}
