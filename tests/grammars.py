"""Generates tasks with grammars: several types, chains, constants, faults and branches."""

from hypothesis import strategies as st

HEAD = """\
enum Colour: RED, GREEN, BLUE
const TABLE = [2, 0, 1]
input a: int(4)
input b: int(-2, 3)
output y: int(-40, 40)
def half(v):
    require v != 3
    return v // 2
"""
TYPES = {
    "n": "int(6)",
    "m": "int(6)",
    "w": "int(-9, 300)",
    "c": "bool",
    "d": "bool",
    "k": "Colour",
    "r": "int(4)[2]",
}
NUMBERS = [
    *("x", "z", "1", "2 - 1", "a", "choose(int(3))", "{n}", "{n}", "{c}", "x + 1"),
    *("{n} + {n}", "{n} - {n}", "({n} * {n}) % 5", "{n} // {n}", "{n} ^ {n}", "half({n})"),
    *("{n} if {c} else {n}", "TABLE[{n}]", "index({k})", "{r}[{c}]", "sum({r})", "len({r})"),
    *("choose({n} + choose(int(2)), -{n}) % 6", "{n} >> {n}"),
]
PRODUCTIONS = {
    "n": NUMBERS,
    "c": [
        *("true", "choose(bool)", "{c}", "not {c}", "{n} <= {n}", "{c} and {c}", "{c} or {c}"),
        *("{k} == {k}", "{n} in {r}", "0 < {n} < {n}", "{n}"),
    ],
    "k": ["RED", "choose(Colour)", "{k} if {c} else GREEN"],
    "r": ["0", "[1, 3]", "choose(int(2)[2])", "[{n}, {n}]", "[(v + {n}) % 4 for v in {r}]"],
}
KINDS = {"n": "nmw", "c": "cd", "k": "k", "r": "r"}
BASES = {"n": ["x", "x + 1"], "c": ["false", "x < z"], "k": ["BLUE"], "r": ["[x, 0]", "2"]}


@st.composite
def tasks(draw):
    names = ["n", *draw(st.lists(st.sampled_from("mwcdkr"), unique=True, max_size=4))]
    lines = []
    for name in names:
        (kind,) = (kind for kind, members in KINDS.items() if name in members)
        productions = [draw(st.sampled_from(BASES[kind]))]
        for pattern in draw(st.lists(st.sampled_from(PRODUCTIONS[kind]), max_size=5)):
            for wanted, members in KINDS.items():
                usable = [member for member in members if member in names]
                while usable and f"{{{wanted}}}" in pattern:
                    pattern = pattern.replace(f"{{{wanted}}}", draw(st.sampled_from(usable)), 1)
            if "{" not in pattern:
                productions.append(pattern)
        lines.append(f"    {name}: {TYPES[name]} = choose({', '.join(productions)})\n")
    limit = draw(st.sampled_from([" limit 1", " limit 2", " limit 3", " limit 5", ""]))
    use = draw(st.sampled_from(["f(a, b)", "f(a, b) - f(b, 1)", "f(a, 0) + size(f)"]))
    signature = (
        f"grammar f(x: int(4), z: int(-2, 4)) -> {draw(st.sampled_from(['int(6)', 'int(5)']))}"
    )
    return f"{HEAD}{signature}{limit}:\n{''.join(lines)}y = {use}\n"
