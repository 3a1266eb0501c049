"""Pausing the collector of cycles."""

import gc

import pytest

import terpy
from terpy.language.garbage import uncollected


def test_it_runs_again_after_a_mistake_in_a_task():
    with pytest.raises(terpy.TaskError):
        terpy.parse("input x: Foo")
    assert gc.isenabled()


def test_it_runs_again_if_one_thread_resumes_it_as_another_pauses_it(monkeypatch):
    first, is_enabled = uncollected(), gc.isenabled

    def as_the_first_ends():
        enabled = is_enabled()
        first.__exit__(None, None, None)
        return enabled

    first.__enter__()
    monkeypatch.setattr(gc, "isenabled", as_the_first_ends)
    with uncollected():
        pass
    enabled = is_enabled()
    gc.enable()
    assert enabled
