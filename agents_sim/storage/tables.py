"""The Parquet tables of a run folder. Each is a folder of parts that pandas reads as one."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from agents_sim.arrays import Array
from agents_sim.simulation.frames import Labeller
from agents_sim.simulation.network import Network
from agents_sim.simulation.records import Columns, Records, World, layouts
from agents_sim.storage.files import replacing
from agents_sim.storage.manifest import damaged

TABLES = (*Records._fields, "nodes", "edges", "pairs", "behaviours")


def write_world(folder: Path, replicate: int, world: World) -> None:
    network, (count, _, states) = world.network, world.models.shape
    tables = {
        "nodes": {
            "node": network.labels(),
            "group": world.group_of_node,
            "behaviour": world.model_of_node,
        },
        "edges": {"source": network.edges[:, 0], "target": network.edges[:, 1]},
        "pairs": {"observer": world.pairs[:, 0], "provider": world.pairs[:, 1]},
        "behaviours": {
            "packed": pa.FixedSizeListArray.from_arrays(world.models.ravel(), states),
            "behaviour": np.arange(count).repeat(world.models.shape[1]),
        },
    }
    for name, columns in tables.items():
        table = pa.table(columns, metadata={"directed": str(network.directed)})
        _write(table, replicate, folder / name / f"{replicate:06}.parquet")


def read_world(folder: Path, replicate: int, outcomes: int) -> World:
    def read(name: str, *columns: str) -> pa.Table:
        return _read(folder / name / f"{replicate:06}.parquet", list(columns))

    nodes, edges = read("nodes", "node", "group", "behaviour"), read("edges", "source", "target")
    packed = read("behaviours", "packed")["packed"].combine_chunks()
    states = packed.type.list_size
    directed = edges.schema.metadata[b"directed"] == b"True"
    return World(
        Network(nodes["node"].to_pylist(), _side_by_side(edges), directed),
        np.array(nodes["group"]),
        _side_by_side(read("pairs", "observer", "provider")),
        np.array(packed.flatten()).reshape(-1, 1 + states + outcomes, states),
        np.array(nodes["behaviour"]),
    )


def write_records(
    folder: Path, replicate: int, steps: range, records: Records, labeller: Labeller
) -> None:
    for name, columns in records._asdict().items():
        path = folder / name / f"{replicate:06}-{steps[0]:010}-{steps[-1]:010}.parquet"
        _write(labeller.table(columns), replicate, path)


def parts(folder: Path, replicate: int, steps_done: int) -> list[str]:
    """The names of the parts that hold a replicate's first steps, in order."""
    names: list[str] = []
    step = 0
    for path in sorted(
        (folder / "interactions").glob(f"{replicate:06}-{'[0-9]' * 10}-{'[0-9]' * 10}.parquet")
    ):
        _, first, last = map(int, path.stem.split("-"))
        if first == step + 1 and last <= steps_done:
            names.append(path.name)
            step = last
    if step < steps_done:
        raise damaged(folder / "interactions" / f"{replicate:06}-{step + 1:010}-….parquet")
    return names


def read_records(folder: Path, part: str, outcomes: int) -> Records:
    def read(name: str, layout: dict[str, np.dtype[np.generic]]) -> Columns:
        spread = {
            column: [f"{column}_{outcome}" for outcome in range(outcomes)]
            if kind.shape
            else [column]
            for column, kind in layout.items()
        }
        table = _read(folder / name / part, [flat for names in spread.values() for flat in names])
        return {
            column: _side_by_side(table.select(names)).reshape(-1, *layout[column].shape)
            for column, names in spread.items()
        }

    return Records(*map(read, Records._fields, layouts(outcomes)))


def _write(table: pa.Table, replicate: int, path: Path) -> None:
    table = table.add_column(
        0, "replicate", pa.repeat(pa.scalar(replicate, pa.int32()), len(table))
    )
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft:
        pq.write_table(
            table,
            draft,
            compression="snappy",
            use_dictionary=["group"],
            write_statistics=["replicate", "step"],
            write_page_checksum=True,
        )


def _read(path: Path, columns: list[str]) -> pa.Table:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            return file.read(columns).select(columns)
    except (OSError, KeyError, pa.ArrowInvalid):
        raise damaged(path) from None


def _side_by_side(table: pa.Table) -> Array:
    return np.stack([column.to_numpy() for column in table.columns], axis=1)
