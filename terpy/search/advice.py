"""What to try after a search that found nothing."""

from terpy.data.writers import records
from terpy.language import grammars
from terpy.language import typed as t
from terpy.language.sharing import shared_sites
from terpy.result.text import written
from terpy.search.cegis import Cegis
from terpy.spec.conflicts import find_conflict
from terpy.verify.evidence import Evidence

ROOMIER = "give the program more room (lines, gates or loop rounds) with --set"
NOT_STARTED = (
    "Time ran out while the circuit was being built. Raise --timeout, or make the task smaller; "
    "'terpy explain' on a small size shows which lines cost most."
)
NOT_ANSWERED = (
    "Time ran out before the search began. Raise --timeout; or make the spec function faster, "
    "or have it accept more of its inputs."
)


def advice(evidence: Evidence, method: str, search: Cegis | None) -> str:
    if search and search.unproved is not None:
        return (
            f"A program of cost {search.unproved} passed every sample, but was not proved; "
            "a longer --timeout allows more for that."
        )
    if evidence.fits:
        return ""
    if search is None or evidence.how == "unchecked":
        too_slow = NOT_ANSWERED if evidence.function else NOT_STARTED
        return too_slow if evidence.cut_short == "timeout" else ""
    if conflict := _conflict(search):
        return conflict
    if not len(search.known.space.cells):
        return "The task has nothing to choose that matters, and its program is wrong."
    sharing = [
        f"The 'choose' on line {span.line} is one unknown, shared by every call and every round; "
        "for one in each, use a 'param' array."
        for span in shared_sites(search.known.space.program)[:1]
    ]
    if evidence.infeasible:
        room = _more_room(search.verifier.data.program)
        first = f"No values of the unknowns fit. Check the examples and the spec, or {room}."
        return "\n".join([first, *sharing])
    tips = (f"- {tip}" for tip in _tips(evidence, method, search))
    return "\n".join(["Next, try to:", *tips, *sharing])


def _tips(evidence: Evidence, method: str, search: Cegis) -> list[str]:
    option = "--steps" if search.budget.steps_left <= 0 else "--timeout"
    tips = (
        []
        if search.infeasible and search.budget.cause is None
        else [f"search for longer with {option}"]
    )
    if method != "auto":
        tips.append("use --method auto, which mixes several methods")
    program = search.verifier.data.program
    tips.append(f"{_more_room(program)}, since spare room makes programs much easier to find")
    if evidence.failures and all("fault" in failure for failure in evidence.failures):
        line = evidence.failures[0]["line"]
        tips.append(f"look at the fault that stops the best program, on line {line}")
    if not search.verifier.data.has_spec:
        tips.append("use 'terpy train' if some examples may be wrong")
    if method != "sat" and grammars.is_whole(program):
        tips.append("use --method sat to learn whether any program fits")
    return tips


def _more_room(program: t.Program) -> str:
    if not program.grammars:
        return ROOMIER
    return (
        "give the grammar more productions"
        + ", or a higher limit if it has one" * grammars.is_whole(program)
    )


def _conflict(search: Cegis) -> str:
    data = search.verifier.data
    pair = find_conflict(data.program, search.known.examples, data.has_spec)
    if not pair:
        return ""
    inputs = written(next(records(pair, data.program.inputs)))
    first, second = map(written, records(pair, data.program.outputs))
    if not data.has_spec:
        source, remedy = "examples give", "Mend them, or use 'terpy train', which takes noise."
    else:
        source = "examples and the spec give" if data.examples else "spec gives"
        remedy = (
            "If several answers are right, leave the output unassigned in the spec, and check it "
            "with 'require' in the program."
        )
    given = f"the input {inputs}" if inputs else "the one run"
    return f"No program can fit: the {source} {given} two outputs, {first} and {second}. {remedy}"
