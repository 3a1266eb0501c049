"""The built package, used from outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
WITHOUT_EXTRAS = """
import sys
sys.modules.update(pysat=None, sklearn=None, IPython=None, triton=None)
import terpy
assert "installed" in terpy.__file__
assert terpy.solve("full_adder").status == "verified"
assert terpy.load("maze").program.nets
for needs_an_extra in (lambda: terpy.solve("full_adder", "sat"), lambda: terpy.sklearn):
    try:
        needs_an_extra()
    except terpy.TerpyError as error:
        print(error)
"""


def test_a_wheel_built_from_the_sdist_works_without_the_extras(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "installed")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "'sat' extra" in done.stdout
    assert "'sklearn' extra" in done.stdout
