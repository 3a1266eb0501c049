"""Shared set-up for the tests and for the examples in docstrings and docs."""

from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

REAL_DATA = Path(__file__).parent.parent / "shared" / "data"

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace["torch"] = torch


@pytest.fixture
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return REAL_DATA
