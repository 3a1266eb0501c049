"""The state of a trainer that resumes its run."""

from dataclasses import asdict
from typing import Any

import torch

from terpy.data.archive import Archive
from terpy.relaxed.networks import to_numpy
from terpy.training.checkpoints import Checkpoint, packed, unpacked
from terpy.training.global_generators import global_generators
from terpy.training.growth import GrowthSchedule
from terpy.training.history import History
from terpy.training.plateau import PlateauSchedule
from terpy.training.trainer import Trainer

SAVED = ("steps", "best", "accuracy", "started_at", "window")


def to_archive(trainer: Trainer) -> Archive:
    return packed(trainer.plan, _state_of(trainer), to_numpy)


def load_state(trainer: Trainer, history: History, checkpoint: Checkpoint) -> None:
    archive = checkpoint.archive
    with checkpoint.opened() as record:
        for net in trainer.model.task.program.nets:
            trainer.model.nets.load(net.name, archive.arrays, net.name, checkpoint.path)
        _load(trainer, unpacked(archive, torch.tensor))
        history.load(record)


def _generators(trainer: Trainer) -> dict[str, torch.Generator]:
    return {"generator": trainer.model.generator, **global_generators(trainer.model.epsilon.device)}


def _state_of(trainer: Trainer) -> dict[str, Any]:
    """All but the networks' weights."""
    model = trainer.model.state_dict()
    return {
        "model": {name: model[name] for name in model if not name.startswith("nets.")},
        "optimizer": trainer.optimizer.state_dict(),
        **{name: generator.get_state() for name, generator in _generators(trainer).items()},
        "schedule": asdict(trainer.schedule),
        "growth": asdict(trainer.growth),
        "outgrown": trainer.outgrown,
        "whitening": trainer.whitening.state,
        "specialised": trainer.specialisation.candidate,
        **{name: getattr(trainer, name) for name in SAVED},
    }


def _load(trainer: Trainer, state: dict[str, Any]) -> None:
    trainer.model.load_state_dict(trainer.model.state_dict() | state["model"])
    trainer.optimizer.load_state_dict(state["optimizer"])
    for part in trainer.optimizer.parts:
        for parameter, moments in part.state.items():
            # The layout in memory decides how sums are rounded, as well as the speed.
            for name in [name for name in moments if moments[name].shape == parameter.shape]:
                moments[name] = torch.empty_like(parameter).copy_(moments[name])
    for name, generator in _generators(trainer).items():
        if name in state and state[name].shape == generator.get_state().shape:
            generator.set_state(state[name])
        else:
            # Another kind of device has other generators, so the noise starts afresh.
            generator.manual_seed(generator.initial_seed() + state["steps"])
    trainer.schedule = PlateauSchedule(**state["schedule"])
    # Older saves have none of these three.
    trainer.growth = GrowthSchedule(**state.get("growth", {}))
    trainer.outgrown = state.get("outgrown", [])
    trainer.whitening.load(state.get("whitening", {}))
    trainer.specialisation.set_candidate(state["specialised"])
    vars(trainer).update({name: state[name] for name in SAVED})
    trainer.window = trainer.window.to(trainer.model.epsilon)
