"""What each of SMT-LIB's operators does to unsigned words, as the body of a terpy function.

The operands are `a` and `b`. `a` has W bits, M is 2 ** W, H is M // 2 and S is W - 1, so `a >> S`
is its sign. K is W rounded up to a power of two. The result has R bits, and N is 2 ** R. I is the
operator's last index. No body can fault, and each one's type is within its result's sort.

Circuit size is search time, so all five divisions are one divider, on the words or on their
magnitudes, and a left shift reads only the low bits of its distance.
"""

LOGIC = {"not": "not a", "and": "a & b", "or": "a | b", "xor": "a ^ b", "=>": "a <= b"}
EQUALITIES = {"=": "a == b", "distinct": "a != b"}
ARITHMETIC = {
    "bvnot": "a ^ M - 1",
    "bvand": "a & b",
    "bvor": "a | b",
    "bvxor": "a ^ b",
    "bvnand": "bvnot(a & b)",
    "bvnor": "bvnot(a | b)",
    "bvxnor": "bvnot(a ^ b)",
    "bvneg": "-a % M",
    "bvadd": "(a + b) % M",
    "bvsub": "(a - b) % M",
    "bvmul": "a * b % M",
    "bvudiv": "M - 1 if b == 0 else a // b",
    "bvurem": "a if b == 0 else a % b",
    "bvsdiv": "negated(bvudiv(magnitude(a), magnitude(b)), (a ^ b) >> S)",
    "bvsrem": "negated(bvurem(magnitude(a), magnitude(b)), a >> S)",
    "bvsmod": "r = bvsrem(a, b); bvadd(r, b) if (r != 0) & (a ^ b) >> S else r",
    "bvshl": "(a << b % K) % M if b < K else 0",
    "bvlshr": "a >> b",
    "bvashr": "(signed(a) >> b) % M",
}
PREDICATES = {
    "bvult": "a < b",
    "bvule": "a <= b",
    "bvugt": "a > b",
    "bvuge": "a >= b",
    "bvslt": "a ^ H < b ^ H",
    "bvsle": "a ^ H <= b ^ H",
    "bvsgt": "a ^ H > b ^ H",
    "bvsge": "a ^ H >= b ^ H",
    "bvnego": "a == H",
    "bvuaddo": "a + b >= M",
    "bvusubo": "a < b",
    "bvumulo": "a * b >= M",
    "bvsaddo": "overflows(signed(a) + signed(b))",
    "bvssubo": "overflows(signed(a) - signed(b))",
    "bvsmulo": "overflows(signed(a) * signed(b))",
    "bvsdivo": "(a == H) & (b == M - 1)",
}
RESIZING = {
    "bvcomp": "a == b",
    "bvredor": "a != 0",
    "bvredand": "a == M - 1",
    "concat": "a << R - W | b",
}
INDEXED = {
    "extract": "(a >> I) % N",
    "zero_extend": "a",
    "sign_extend": "signed(a) % N",
    "repeat": "a * ((N - 1) // (M - 1))",
    "rotate_left": "(a << I % W | a >> W - I % W) % M",
    "rotate_right": "(a >> I % W | a << W - I % W) % M",
}
OPERATORS = LOGIC | EQUALITIES | ARITHMETIC | PREDICATES | RESIZING | INDEXED

HELPERS = {
    "signed": "(a ^ H) - H",
    "negated": "-a % M if b else a",
    "magnitude": "negated(a, a >> S)",
    "overflows": "(a < -H) | (a >= H)",
}
"""These are for the bodies above, and no file can call them."""

ASSOCIATIVE = {"and", "or", "xor", "bvand", "bvor", "bvxor", "bvadd", "bvmul", "concat"}
VARIADIC = ASSOCIATIVE | {"=>", "=", "distinct"}
