"""The functions that an exported module may carry along. It gets only those that it calls."""

HELPERS = {
    "_named": '''
def _named(inputs, *names):
    """The inputs in this order. Not all of their names can be parameters in Python."""
    if set(inputs) != set(names):
        raise TypeError(f"run() takes the inputs {list(names)}, not {list(inputs)}")
    values = [inputs[name] for name in names]
    return values if len(values) > 1 else values[0]
''',
    "_array": '''
def _array(name, value, shape, check, *details):
    """An input as new lists of this shape, with `check` applied to each cell."""
    if not shape:
        return check(name, value, *details)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        value = [ord(letter) for letter in value]
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list of {shape[0]}, not {value!r}")
    if len(value) != shape[0]:
        raise ValueError(f"{name} must be a list of {shape[0]}, not of {len(value)}")
    return [
        _array(f"{name}[{position}]", item, shape[1:], check, *details)
        for position, item in enumerate(value)
    ]
''',
    "_boolean": """
def _boolean(name, value):
    return bool(_integer(name, value, 0, 2))
""",
    "_member": '''
def _member(name, value, members):
    """The position of an enum's member, given its name or its position."""
    if not isinstance(value, str):
        return _integer(name, value, 0, len(members))
    if value not in members:
        raise ValueError(f"{name} must be one of {', '.join(members)}, not {value!r}")
    return members.index(value)
''',
    "_integer": """
def _integer(name, value, low, high):
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, int | float):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= value < high or value % 1:
        raise ValueError(f"{name} must be in range({low}, {high}), not {value!r}")
    return int(value)
""",
    "_copy": """
def _copy(array):
    return [_copy(item) if isinstance(item, list) else item for item in array]
""",
    "_cells": """
def _cells(array):
    while array and isinstance(array[0], list):
        array = [item for row in array for item in row]
    return array
""",
}


def helper_sources(called: set[str]) -> list[str]:
    """These helpers, and those that they call. Each comes before any that it calls."""
    sources = list[str]()
    for name, source in HELPERS.items():
        if name in called or any(f"{name}(" in earlier for earlier in sources):
            sources.append(source.strip())
    return sources
