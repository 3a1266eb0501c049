"""Scoring networks against their pools' held-out labels, after the learning is over."""

from collections.abc import Mapping
from typing import Any

import networkx as nx
import numpy as np

from terpy.data.pools import Pool
from terpy.language import typed as t
from terpy.language.types import Discrete
from terpy.verify.learned import LearnedProgram, Perceiver

CHUNK = 512
MOST_CLASSES = 200


def net_scores(learned: LearnedProgram, pools: Mapping[str, Pool]) -> dict[str, dict[str, Any]]:
    """Each network's scores on the pool that suits it best, of those that fit its types."""
    program, scores = learned.task.program, {}
    for net in program.nets:
        assert learned.networks
        found = [
            _score(learned.networks, net, declared, pools[declared.name])
            for declared in program.pools
            if declared.name in pools
            and (declared.gives,) == net.given
            and isinstance(net.gives, Discrete)
            and declared.label.size == net.gives.size <= MOST_CLASSES
        ]
        if found:
            scores[net.name] = max(found, key=lambda score: score["relabelled_accuracy"])
    return scores


def _score(networks: Perceiver, net: t.Net, declared: t.Pool, pool: Pool) -> dict[str, Any]:
    classes, rows = declared.label.size, np.flatnonzero(pool.is_test)
    confusion = np.zeros((classes, classes), np.int64)
    for start in range(0, len(rows), CHUNK):
        chunk = rows[start : start + CHUNK]
        np.add.at(confusion, (pool.labels[chunk], networks.classify(net, pool.images[chunk])), 1)
    order = _best_columns(confusion)
    return {
        "pool": declared.name,
        "labels": declared.label_names,
        "accuracy": float(confusion.trace() / len(rows)),
        "confusion": confusion.tolist(),
        "relabelling": order,
        "relabelled_accuracy": float(confusion[:, order].trace() / len(rows)),
        "relabelled_confusion": confusion[:, order].tolist(),
    }


def _best_columns(confusion: np.ndarray) -> list[int]:
    """For each true label, the network's value that stands for it, one to one."""
    classes = len(confusion)
    graph: nx.Graph[int] = nx.Graph()
    graph.add_weighted_edges_from(
        (label, classes + read, int(count)) for (label, read), count in np.ndenumerate(confusion)
    )
    pairs = sorted(map(sorted, nx.max_weight_matching(graph, maxcardinality=True)))
    return [read - classes for _, read in pairs]
