import subprocess
import sys
from pathlib import Path

EVERY_USE = """
import pandas, sys, torch, terpy
from terpy.rules import learn_rules
from tests.training.small_task import train

for method in ("ste-noise", "bop-noise", "muprop"):
    terpy.solve("turing_invert", method=method, steps=2, threads=1)
train(steps=2, save=sys.argv[1])
train(steps=3, resume=sys.argv[1])
learn_rules(pandas.DataFrame({"x": [0, 1] * 9, "y": [0, 1] * 9}), "y", steps=2)
torch.optim.lr_scheduler.StepLR(terpy.optimizer(torch.nn.Linear(1, 1)), 1)
print(*{"torch._dynamo", "sympy"} & sys.modules.keys())
"""


def test_nothing_imports_torchs_compiler(tmp_path):
    command, root = [sys.executable, "-c", EVERY_USE, tmp_path / "model"], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, text=True, check=True)
    assert done.stdout.split() == []
