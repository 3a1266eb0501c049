"""The parts of SyGuS and SMT-LIB that terpy refuses, by name."""

import re

from terpy.language.diagnostics import Span, TaskError, mistake
from terpy.language.sygus.expressions import Atom

FEATURES = {
    "integers and reals": r"Int|Real|[-+*/<>]|[<>]=|div|mod|abs|divisible|(to|is)_(int|real)"
    r"|bv2nat|nat2bv|bv2int|int2bv|[us]bv_to_int|int_to_bv",
    "strings": r"String|RegLan|(str|re|int)\..+",
    "arrays": r"Array|select|store",
    "floating-point numbers": r"FloatingPoint|Float\d+|RoundingMode|fp(\..+)?",
    "sets and sequences": r"Set|Seq|Bag|(set|seq|bag)\..+",
    "datatypes": r"declare-(co)?datatypes?|Enum|Tuple|match|is|as",
    "quantifiers": r"forall|exists",
    "invariants": r"synth-inv|inv-constraint|declare-primed-var",
    "oracles": r"oracle-.+|declare-(correctness-(cex-)?)?oracle(-fun)?",
    "weights": r"declare-weight|:weight",
    "objectives": r"optimize-synth",
    "Horn clauses": r"chc-constraint",
    "recursive functions": r"define-funs?-rec",
    "uninterpreted sorts and functions": r"declare-(sort|fun|const)",
    "incremental commands": r"push|pop|reset|check-synth-next",
    "local variables in grammars": r"LocalVariable",
}
LITERALS = {"NUMERAL": "integers", "DECIMAL": "reals", "STRING": "strings"}
SCOPE = "terpy reads SyGuS over bit-vectors and Booleans"


def refusal(span: Span, what: str, feature: str, where: str = "") -> TaskError:
    message = f"'{what}'{where} is not supported: terpy has no {feature} in SyGuS"
    return mistake(span, message, SCOPE)


def check_supported(word: Atom) -> None:
    """For a word that has no meaning here: refuse it, if it has one in the standards."""
    if word.kind in LITERALS:
        raise refusal(word.span, word[:40], LITERALS[word.kind])
    for feature, pattern in FEATURES.items():
        if re.fullmatch(pattern, word):
            raise refusal(word.span, word, feature)
