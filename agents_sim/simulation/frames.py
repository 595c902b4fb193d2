"""Records as users see them: flat tables, with the network's own ids and the groups' names."""

from typing import TYPE_CHECKING

import pyarrow as pa

from agents_sim.arrays import Array
from agents_sim.errors import InputError, unknown
from agents_sim.simulation.directory import Directory
from agents_sim.simulation.records import Columns, Records
from agents_sim.simulation.scenario import Scenario
from agents_sim.simulation.world import World

if TYPE_CHECKING:
    import pandas as pd

_INTERNAL = ("pair", "model", "since", "_serial", "_index")


class Labeller:
    """Give it each part of a log in turn."""

    def __init__(self, first_world: World, scenario: Scenario) -> None:
        self._network, self._directory = first_world.network, Directory(first_world)
        self._groups = pa.array([group.name for group in scenario.agents], pa.string())
        events = scenario.structure
        self._runs = pa.array(map(events.label, events.runs)) if events else None

    def tables(self, records: Records) -> dict[str, pa.Table]:
        """The tables that have rows, and the interactions in any case."""
        located = self._directory.enter(records)
        return {
            name: self._table(columns, rows)
            for name, columns, rows in zip(Records._fields, records, located, strict=True)
            if name == "interactions" or len(columns["step"])
        }

    def frame(self, records: Records, name: str) -> "pd.DataFrame":
        if name not in Records._fields:
            raise InputError(unknown("table", name, Records._fields))
        table = self._table(getattr(records, name), getattr(self._directory.enter(records), name))
        internal = [column for column in table.column_names if column.endswith(_INTERNAL)]
        frame: pd.DataFrame = table.drop_columns(internal).to_pandas()
        return frame

    def _table(self, columns: Columns, located: Columns) -> pa.Table:
        """A column of distributions becomes one for each outcome: `predicted_0`, `predicted_1`…"""
        flat = {"step": columns["step"]}
        named = columns
        if "pair" in columns:
            names = "group_index", "observer_serial", "provider_serial"
            named = {name: self._directory[name].take(located["pair"]) for name in names} | columns
        for name, column in named.items():
            if name.endswith("_index"):
                flat[name.removesuffix("_index")] = _coded(column, self._groups)
            elif name.endswith("_serial"):
                unchosen = name == "provider_serial" and "refused" in columns
                labels = self._network.labels(column)
                kind = pa.string() if labels.dtype == object else None
                mask = ~columns["refused"] if unchosen else None
                flat[name.removesuffix("_serial")] = pa.array(labels, kind, mask=mask)
        for name, column in columns.items():
            if column.ndim == 2:
                flat |= {f"{name}_{outcome}": part for outcome, part in enumerate(column.T)}
            else:
                flat[name] = column
            if name == "outcome" and self._runs:
                flat["events"] = _coded(column, self._runs)
        return pa.table(flat)


def _coded(codes: Array, names: pa.Array) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, names, safe=False)
