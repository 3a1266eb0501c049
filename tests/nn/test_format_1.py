"""Models that the first release saved give what that release gave."""

import itertools
import shutil
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import terpy

FIXTURES = Path(__file__).parents[1] / "fixtures"
LOGITS = {
    "cnn-v1": [[1.296587, -1.341183], [-2.612947, 2.595841], [-3.004415, 2.997271]],
    "cnn-run-v1": [[0.832879, -0.812273], [1.050688, -1.041145], [1.133317, -1.118778]],
    "five steps on": [[1.463096, -1.444283], [1.547825, -1.529504], [1.614742, -1.592317]],
}


def assert_logits(result, name, tolerance=1e-5):
    """On noise, on noise under a bright sky, and on a picture with a blank middle."""
    (net,) = result.program.task.program.nets
    images = torch.rand(3, *net.given[0].shape, generator=torch.Generator().manual_seed(0))
    images[1, 0, :2] += 9
    images[2] = 0
    images[2, 0, 0] = 1
    logits = result.program.networks.infer(net, images)
    assert_close(logits, torch.tensor(LOGITS[name]), atol=tolerance, rtol=0)


@pytest.mark.parametrize("name", ["cnn-v1", "cnn-run-v1"])
def test_a_cnn_gives_the_same_logits_even_when_saved_again(name, tmp_path):
    result = terpy.restore(FIXTURES / f"{name}.safetensors")
    assert_logits(result, name)
    result.save(tmp_path / "again.safetensors")
    assert_logits(terpy.restore(tmp_path / "again.safetensors"), name)


def test_a_cnn_gives_the_same_logits_in_a_new_run():
    path = FIXTURES / "cnn-run-v1.safetensors"
    task = terpy.restore(path).program.task
    result = terpy.train(task, nets={"read": path}, freeze=["read"], steps=1, restarts=2)
    assert_logits(result, "cnn-run-v1")


def test_a_run_with_a_cnn_resumes_on_the_same_course(tmp_path):
    path = shutil.copy(FIXTURES / "cnn-run-v1.safetensors", tmp_path)
    result = terpy.train(terpy.restore(path).program.task, resume=path, steps=25, threads=1)
    assert_logits(result, "five steps on", tolerance=2e-3)


def test_a_dnf_predicts_the_same():
    program = terpy.restore(FIXTURES / "dnf-v1.safetensors").program
    answers = [program(x=x)["y"] for x in itertools.product([0, 1], repeat=4)]
    assert answers == [digit == "1" for digit in "0000000111001101"]
