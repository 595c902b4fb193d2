"""Records as users see them: flat tables, with the network's own ids and the groups' names."""

from collections.abc import Sequence

import pyarrow as pa

from agents_sim.simulation.records import Columns, World


class Labeller:
    def __init__(self, world: World, groups: Sequence[str]) -> None:
        self._world = world
        self._ids = pa.array(world.network.labels())
        self._groups = pa.array(groups, pa.string())

    def table(self, columns: Columns) -> pa.Table:
        """A column of distributions becomes one for each outcome: `predicted_0`, `predicted_1`…"""
        observers, providers = self._world.pairs.take(columns["pair"], axis=0).T
        groups = self._world.group_of_node.take(observers)
        flat = {
            "step": columns["step"],
            "group": pa.DictionaryArray.from_arrays(groups, self._groups, safe=False),
            "observer": self._ids.take(observers),
        }
        if "truth" in columns:
            flat["provider"] = self._ids.take(providers)
        for name, column in columns.items():
            if column.ndim == 2:
                flat |= {f"{name}_{outcome}": part for outcome, part in enumerate(column.T)}
            elif name != "pair":
                flat[name] = column
        return pa.table(flat | {"pair": columns["pair"]})
