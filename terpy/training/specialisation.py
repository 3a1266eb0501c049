"""Training the networks on the best program alone, once there is a good one.

With its unknowns filled in, a program has a far smaller circuit, and reads only the tensors that it
needs. The restarts still get one step in a few, in case a better program is to be found.
"""

from collections.abc import Sequence
from dataclasses import replace

from terpy.relaxed.module import TaskModule

LEAST_ACCURACY = 0.88
"""Much lower, and the networks would be fitted to programs that are only nearly right."""
RESTARTS_EVERY = 5
"""Steps. Rarer would save little more time."""


class Specialisation:
    def __init__(self, model: TaskModule) -> None:
        self.model = model
        self.candidate: Sequence[float] | None = None
        self.module: TaskModule | None = None

    def update(self, restart: int, accuracy: float) -> None:
        """Given the best restart, and how its discrete program does."""
        model = self.model
        worthwhile = model.restarts > 1 and any(p.requires_grad for p in model.nets.parameters())
        # Reals go on changing, so they cannot be filled in.
        good = worthwhile and accuracy >= LEAST_ACCURACY and not model.layout.reals.leaves
        self.set_candidate(list(model.program(restart).candidate) if good else None)

    def set_candidate(self, candidate: Sequence[float] | None) -> None:
        if candidate is not None and candidate != self.candidate:
            task, device = self.model.task, self.model.epsilon.device
            # Its loss is ranked among the restarts', so it must have their objective.
            options = self.model.probabilities.options
            options = replace(options, name=options.name.replace("auto", "independent"))
            nets = self.model.nets.by_name()
            self.module = TaskModule(
                task.filled(candidate), "surrogate", 1, nets, 0, device, options
            )
            # Samples are seeded from the generator whose state a checkpoint holds.
            self.module.probabilities.generator = self.model.generator
        self.candidate = candidate

    def module_for(self, step: int) -> TaskModule | None:
        """The best program's own module, if this step is for it."""
        return self.module if self.candidate is not None and step % RESTARTS_EVERY else None
