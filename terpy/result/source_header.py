"""The first line of a saved source or module, by which a later save knows it and its status."""

import json
import re
import zlib

HEADER = re.compile(
    r'# Learned by terpy for (".*") \(revision (\w+)\): (\w+)(?:, cost (-?\d+))?; checksum (\w+)\n'
)


def with_header(source: str, name: str, revision: str, status: str, cost: int | None) -> str:
    """
    >>> print(with_header("y = x", "copy", "5e1f", "verified", 3))
    # Learned by terpy for "copy" (revision 5e1f): verified, cost 3; checksum ...
    y = x
    """
    # Python would take "coding: x" on a first line for the encoding of the file.
    quoted = re.sub("(?<=coding)[:=]", lambda mark: f"\\u{ord(mark[0]):04x}", json.dumps(name))
    facts = f"# Learned by terpy for {quoted} (revision {revision}): {status}"
    facts += "" if cost is None else f", cost {cost}"
    return f"{facts}; checksum {text_digest(facts + source)}\n{source}"


def read_header(text: str) -> tuple[str, str, str, str, int | None] | None:
    """The arguments of `with_header`, if the text is just as it gave it."""
    if not (found := HEADER.match(text)):
        return None
    try:
        cost = int(found[4]) if found[4] else None
        arguments = text[found.end() :], json.loads(found[1]), found[2], found[3], cost
    except ValueError:
        return None
    return arguments if with_header(*arguments) == text else None


def text_digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='surrogatepass')):08x}"
