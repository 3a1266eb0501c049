"""The commands on a SyGuS file."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import terpy as api
from terpy.cli.commands import app

PROBLEM = """; Which of two is set?
(set-logic BV)
(synth-fun f ((p Bool) (q Bool)) Bool ((B Bool)) ((B Bool (p (and p q) (xor p q)))))
(declare-var p Bool)
(declare-var q Bool)
(constraint (= (f p q) (distinct p q)))
(check-synth)
"""
RESPONSE = "(\n(define-fun f ((p Bool) (q Bool)) Bool (xor p q))\n)"


@pytest.fixture(autouse=True)
def _problem(terpy):
    Path("one.sl").write_text(PROBLEM)


def test_standard_output_is_only_the_response(terpy):
    assert terpy("solve one.sl") == RESPONSE + "\n"
    printed = json.loads(terpy("solve one.sl --json"))
    assert (printed["status"], printed["response"]) == ("verified", RESPONSE)


def test_a_file_as_windows_saves_it(terpy):
    Path("TWO.SL").write_text(PROBLEM, encoding="utf-8-sig", newline="\r\n")
    assert terpy("solve TWO.SL") == RESPONSE + "\n"


def test_no_solution(terpy):
    Path("none.sl").write_text(PROBLEM.replace("(xor p q)", "q"))
    assert terpy("solve none.sl", status=1) == "infeasible\n"
    Path("endless.sl").write_text(PROBLEM.replace("(xor p q)", "q (and B B)"))
    assert terpy("solve endless.sl --steps 50", status=1) == "fail\n"


@pytest.mark.parametrize("how", ["sampled", "examples"])
def test_a_program_that_is_not_proved_is_no_solution(monkeypatch, how):
    proved = api.solve("one.sl")
    unproved = replace(proved, evidence=replace(proved.evidence, how=how))
    monkeypatch.setattr(api, "solve", lambda *_, **__: unproved)
    printed = CliRunner().invoke(app, "solve one.sl")
    assert (printed.stdout, printed.exit_code) == ("fail\n", 1)
    assert "xor(p, q)" in printed.stderr and "not proved" in printed.stderr


def test_a_mistake_is_shown_in_the_file(terpy):
    Path("bad.sl").write_text(PROBLEM.replace("q Bool)\n", "q Int)\n"))
    assert "bad.sl:5:16: error: 'Int' is not supported" in terpy("solve bad.sl", status=2)


def test_the_other_commands(terpy):
    assert terpy("check one.sl") == "one.sl: no errors\n"
    assert "one.sl:" in terpy("explain one.sl")
    assert "one" in terpy("compare one.sl --seeds 1 --method anneal")
    terpy("sample one.sl --count 4 --save drawn.csv")
    for saved in ("learned.terpy", "learned.safetensors"):
        assert terpy("solve one.sl --save", saved) == RESPONSE + "\n"
        assert "verified" in terpy("test", saved)
        terpy("test", saved, "--test drawn.csv")
    assert "overwrite an input" in terpy("solve one.sl --save one.sl", status=2)
