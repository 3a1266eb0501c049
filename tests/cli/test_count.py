"""`solve --count`."""

import json
from pathlib import Path

import terpy as api
from tests.cli.test_sygus import PROBLEM, RESPONSE

TASK = "input x: int(3)\noutput y: int(3)\nparam q: int(3)\ny = x * q % 3\n"


def test_each_program_and_the_conclusion(terpy):
    Path("t.terpy").write_text(TASK + "example x = 0 -> y = 0")
    printed = terpy("solve t.terpy --count 5 --save s.terpy")
    assert printed.count("# program") == 3 and printed.endswith("these 3 are all that fit\n")
    assert "on x = 1: this gives y = 2; the first gives y = 0" in printed
    assert api.restore("s.terpy").program(x=1) == {"y": 0}
    printed = json.loads(terpy("solve t.terpy --count 2 --json"))
    assert (len(printed["solutions"]), printed["complete"], printed["status"]) == (2, False, "fits")
    assert printed["solutions"][1]["difference"]["first"] == {"y": 0}


def test_one_program_or_none(terpy):
    Path("t.terpy").write_text(TASK + "example x = 1 -> y = 2")
    assert "the examples pin the program down" in terpy("solve t.terpy --count 2")
    assert terpy("solve t.terpy --count 2 --set q=0", status=1).endswith("no program fits\n")


def test_standard_output_is_one_sygus_response(terpy):
    Path("one.sl").write_text(PROBLEM)
    assert terpy("solve one.sl --count 3 --timeout 3") == RESPONSE + "\n"


def test_an_error_loses_none_of_those_found(terpy, monkeypatch):
    def fail(*_):
        raise api.TerpyError("too large")

    printed = []
    monkeypatch.setattr("terpy.search.solutions.exhaust", fail)
    monkeypatch.setattr("terpy.cli.output.print_text", printed.append)
    Path("t.terpy").write_text(TASK + "example x = 0 -> y = 0")
    assert "too large" in terpy("solve t.terpy --count 5 --save s.terpy", status=2)
    assert printed[0].endswith("found 1 program; there may be more")
    assert api.restore("s.terpy").status == "fits"


def test_two_places_to_save_are_refused(terpy):
    assert "not a.py and a.terpy" in terpy("solve full_adder --save a.py --save a.terpy", status=2)
