"""Random programs in which wide integers meet every form in the language."""

from hypothesis import strategies as st

from tests.programs import HEADER, PARAMS, Writer

TYPES = {"w": (0, 2**64), "s": (-(2**31), 2**31), "u": (-1000, 10**6)}
"""By the first letter of a name: unsigned, signed, and of a size that is no power of two."""
PORTS = "".join(
    f"input {letter}_in: int{ends}\noutput {letter}_out: int{ends}\n"
    for letter, ends in TYPES.items()
)
WIDE_PARAMS = "".join(f"param {letter}_param: int{ends}\n" for letter, ends in TYPES.items())
WIDE_VARIABLES = "var s: int(-2 ** 31, 2 ** 31) = s_in\nvar words: int(2 ** 64)[2] = w_in\n"
CONSTANTS = ["2 ** 32", "2 ** 64 - 1", "1000003", "-77777", "255", "-1"]


class WideWriter(Writer):
    """With `certain`, it writes no unknown and no draw, so the text can be a program or a spec."""

    def __init__(self, rng, certain=False):
        super().__init__(rng, in_spec=certain, careful=certain or rng.randrange(3) < 2)
        self.words = ["w_in", "s_in", "u_in", "s", "words[0]"]
        self.words += [] if certain else ["w_param", "s_param", "u_param"]

    def unknown(self, depth):
        return "1" if self.in_spec else super().unknown(depth)

    def word(self, depth):
        pick, below = self.rng.choice, depth - 1
        forms = [lambda: pick(self.words)] * 3 + [lambda: f"({pick(CONSTANTS)})"]
        if depth > 0:
            forms += [lambda: self.operation(self.word(below), self.word(0))] * 5
            forms += [
                lambda: self.operation(self.number(0), self.word(below)),
                lambda: f"({pick('-~')}{self.word(below)})",
                lambda: f"abs({self.word(below)})",
                lambda: f"{pick(['min', 'max'])}({self.word(below)}, {self.word(0)})",
                lambda: f"({self.word(below)} >> abs({self.word(0)}))",
                lambda: f"({self.word(below)} << ({self.word(0)}) % 70)",
                lambda: f"(s ** ({self.within(3, 0)}))",
                lambda: f"((n % 3 - 1) ** abs({self.word(0)}))",
                lambda: f"({self.word(below)} if {self.test(below)} else {self.number(0)})",
                lambda: f"words[{self.within(2, below)}]",
                lambda: pick(["sum(words)", "max(words)"]),
            ]
            if not self.in_spec:
                forms += [lambda: f"choose({self.word(below)}, {self.word(0)}, 1)"]
        return pick(forms)()

    def stored(self, letter):
        (low, high), word = TYPES[letter], self.word(2)
        return word if self.slips(8) else f"({word}) % {high - low} + {low}"

    def number(self, depth):
        if depth > 0 and self.chance(15):
            return f"({self.word(depth - 1)} % {self.rng.randint(2, 5)})"
        return super().number(depth)

    def test(self, depth):
        if self.chance(30):
            comparison = self.rng.choice(["==", "!=", "<", "<=", ">", ">="])
            return f"{self.word(min(depth, 1))} {comparison} {self.word(0)}"
        return super().test(depth)

    def assignment(self):
        letter = self.rng.choice(list(TYPES))
        forms = [
            lambda: f"{letter}_out = {self.stored(letter)}",
            lambda: f"s = {self.stored('s')}",
            lambda: f"words[{self.within(2, 1)}] = {self.stored('w')}",
            lambda: f"a = {self.within(4, 2)}",
        ]
        return self.rng.choice(forms if self.in_spec else [*forms, super().assignment])()

    def match(self, depth, writes):
        cases = ["0, 2 ** 31 - 1", "1, -1", "_"]
        bodies = [line for case in cases for line in self.under(f"case {case}", depth, writes)]
        return [f"match {self.word(0)} - {self.number(0)}:", *("    " + line for line in bodies)]

    def body(self):
        start = [] if self.slips(10) else ["w_out = w_in", "s_out = 0", "u_out = u_in"]
        end = f"w_out ^= words[1]\ns_out ^= s\nu_out = (u_out + {self.word(2)}) % 10 ** 6\n"
        return WIDE_VARIABLES + "".join(line + "\n" for line in start) + super().body() + end


def random_wide_program(rng):
    return HEADER + PORTS + PARAMS + WIDE_PARAMS + WideWriter(rng).body()


def random_wide_spec(rng):
    """A task whose spec is its program, word for word."""
    known = "let p = n % 3\nlet colour = [RED, BLUE][bits[0]]\n"
    known += "var table: int(4)[Colour] = [n, 3, p]\n"
    body = known + WideWriter(rng, certain=True).body()
    return f"{HEADER}{PORTS}{body}spec:\n    " + body.replace("\n", "\n    ")


wide_programs = st.randoms(use_true_random=False).map(random_wide_program)
