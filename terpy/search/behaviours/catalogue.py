"""The programs found so far, and the test of whether another behaves unlike them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit import bits
from terpy.circuit.ir import Nodes
from terpy.data.examples import NO_EXAMPLES, Examples
from terpy.data.writers import records
from terpy.language.runs import Fault
from terpy.result.result import Result
from terpy.search.behaviours.open_inputs import OpenInputs
from terpy.search.solve import reported
from terpy.search.tidy import tidied
from terpy.verify.known import Packed
from terpy.verify.learned import LearnedProgram
from terpy.verify.verifier import SMALL_SHARE, Check, Verifier

TIDYING = 0.1
"""The most seconds of work to spend on making a new program plainer."""
FAULTS = -1

Signature = NDArray[Any]
"""`[probes, cells]`: whether the run faults, and the outputs of one that does not."""


class Catalogue:
    """A puzzle has no inputs, so there programs differ by their text."""

    def __init__(self, first: Result, verifier: Verifier) -> None:
        """`verifier` is that of the search which found `first`."""
        self.results, self.task = [first], first.program.task
        self.is_puzzle = not self.task.program.inputs
        self.open_inputs = OpenInputs(verifier, first.evidence.how == "enumerated")
        self.probes = NO_EXAMPLES if self.is_puzzle else self.open_inputs.probes
        self._packed: tuple[Verifier, Packed] | None = None
        values = verifier.known.space.values(first.program.carried_to(verifier.task).candidate)
        self.signatures = [self._signature(verifier, values)]
        self.sources = {first.source}
        self.work = 0.0
        """Of all the offers so far."""
        # Every pair of programs is told apart, but mostly by the same few probes.
        self._probe, self._end = cache(lambda row: self.probes[[row]]), cache(_end)

    def offer(
        self, verifier: Verifier, values: Nodes, method: str, witnesses: Sequence[Examples] = ()
    ) -> Check:
        """Keep the candidate if it fits and is new. `witnesses` tell it from each earlier one."""
        self.work += 2 * verifier.known.work
        check = verifier.on_known(values)
        if check.mistakes:
            return check
        signature = self._signature(verifier, values)
        if self.is_puzzle:
            if verifier.program(check).source in self.sources:
                return check
        elif (told := self._telling(signature)) is not None:
            check, witnesses = self._tidied(verifier, check, signature), told
        elif not witnesses:
            return check
        check = verifier.on_domain(check, SMALL_SHARE)
        if not check.mistakes:
            verifier.budget.check()
            self._keep(verifier, check, method, signature, witnesses)
        return check

    def _signature(self, verifier: Verifier, values: Nodes) -> Signature:
        known, count = verifier.known, len(self.probes)
        if not count:
            return np.zeros((0, 1))
        if not self._packed or self._packed[0] is not verifier:
            self._packed = verifier, Packed(known.space, self.probes)
        roots, outputs = known.roots(values, self._packed[1]), known.space.layout.outputs
        faults = bits.as_flags(np.bitwise_or.reduce(~roots.faultless), count) > 0
        cells = outputs.join(outputs.unpack(roots.outputs, count))
        return np.where(faults[:, None], FAULTS, np.column_stack([np.zeros(count, int), cells]))

    def _telling(self, signature: Signature) -> list[Examples] | None:
        """For each earlier program, a probe on which it differs: by an output, if any does."""
        rows = []
        for other in reversed(self.signatures):
            if not (differs := (signature != other).any(1)).any():
                return None
            both_run = (signature[:, 0] != FAULTS) & (other[:, 0] != FAULTS)
            rows.append(int(np.argmax(differs * (1 + both_run))))
        return list(map(self._probe, reversed(rows)))

    def _tidied(self, verifier: Verifier, check: Check, signature: Signature) -> Check:
        def is_alike(values: Nodes) -> bool:
            other = verifier.on_known(values)
            if other.mistakes or (other.cost or 0) > (check.cost or 0):
                return False
            return np.array_equal(self._signature(verifier, values), signature)

        tries = int(TIDYING / verifier.known.work / 2)
        return verifier.on_known(tidied(verifier.known.space, check.values, is_alike, tries))

    def _keep(
        self,
        verifier: Verifier,
        check: Check,
        method: str,
        signature: Signature,
        witnesses: Sequence[Examples],
    ) -> None:
        program, first = verifier.program(check).carried_to(self.task), self.results[0].evidence
        evidence = verifier.evidence(program, check)
        if not evidence.fits:
            return
        evidence = replace(evidence, least_cost=first.least_cost, function=first.function)
        for other, example in zip(self.results, witnesses, strict=not self.is_puzzle):
            # The reference interpreter has the last word.
            if self._end(program, example)[0] == self._end(other.program, example)[0]:
                raise RuntimeError("a bug in terpy: two programs differ on the circuit alone")
        difference = self._difference(program, witnesses[0]) if witnesses else None
        result = reported(verifier, program, evidence, method)
        self.results.append(replace(result, difference=difference))
        self.signatures.append(signature)
        self.sources.add(program.source)

    def _difference(self, program: LearnedProgram, example: Examples) -> dict[str, Any]:
        """From the first program."""
        got, fault = self._end(program, example)
        first, first_fault = self._end(self.results[0].program, example)
        return {
            "inputs": next(records(example, self.task.program.inputs)),
            "got": got,
            **({"fault": fault} if fault else {}),
            "first": first,
            **({"first_fault": first_fault} if first_fault else {}),
        }


def _end(program: LearnedProgram, example: Examples) -> tuple[dict[str, Any] | None, str]:
    """The outputs, or else the fault."""
    (end,) = program.run(example)
    return (None, str(end)) if isinstance(end, Fault) else (program.named(end), "")
