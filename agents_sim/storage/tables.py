"""The Parquet tables of a run folder. Each is a folder of parts that pandas reads as one."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from agents_sim.arrays import Array
from agents_sim.simulation.network import Network
from agents_sim.simulation.records import Columns, Layout, Records, empty, layouts
from agents_sim.simulation.world import NODE, World
from agents_sim.storage.files import replacing
from agents_sim.storage.manifest import damaged

TABLES = (*Records._fields, "nodes", "edges", "pairs", "behaviours")
_REPETITIVE = ["group", "events", "provider_group", "liars"]
_CELLS_IN_CACHE = 1 << 16


def write_world(folder: Path, replicate: int, world: World) -> None:
    network, (count, rows, states) = world.network, world.models.shape
    usual, towards_victims = world.nodes["models"].T
    tables = {
        "nodes": {
            "node": network.labels(world.serials),
            "group": world.group_of_node,
            "model": usual,
            "victims_model": towards_victims,
        },
        "edges": {"source": network.edges[:, 0], "target": network.edges[:, 1]},
        "pairs": {
            "observer": world.pairs[:, 0],
            "provider": world.pairs[:, 1],
            "victim": world.victims,
        },
        "behaviours": {
            "packed": pa.FixedSizeListArray.from_arrays(world.models.ravel(), states),
            "model": np.arange(count).repeat(rows),
        },
    }
    for name, columns in tables.items():
        table = pa.table(columns, metadata={"directed": str(network.directed)})
        _write(table, replicate, folder / name / f"{replicate:06}.parquet")


def read_world(folder: Path, replicate: int, outcomes: int) -> World:
    def read(name: str, *columns: str) -> pa.Table:
        return _read(folder / name / f"{replicate:06}.parquet", list(columns))

    members = read("nodes", "node", "group", "model", "victims_model")
    nodes = np.ones(len(members), NODE)
    nodes["serial"], nodes["group"] = np.arange(len(nodes)), members["group"]
    nodes["models"] = _side_by_side(members.select(["model", "victims_model"]))
    edges, pairs = (
        read("edges", "source", "target"),
        read("pairs", "observer", "provider", "victim"),
    )
    directed = edges.schema.metadata[b"directed"] == b"True"
    network = Network(members["node"].to_pylist(), _side_by_side(edges), directed)
    packed = read("behaviours", "packed")["packed"].combine_chunks()
    states = packed.type.list_size
    models = np.array(packed.flatten()).reshape(-1, 1 + states + outcomes, states)
    ends = _side_by_side(pairs.select(["observer", "provider"]))
    return World(network, models, nodes, network.edges, ends, np.array(pairs["victim"]))


def write_part(folder: Path, replicate: int, steps: range, tables: dict[str, pa.Table]) -> None:
    """Tables with no rows are left out, and the interactions say which are there."""
    for name, table in tables.items():
        path = folder / name / f"{replicate:06}-{steps[0]:010}-{steps[-1]:010}.parquet"
        _write(table.replace_schema_metadata({"tables": " ".join(tables)}), replicate, path)


def parts(folder: Path, replicate: int, steps_done: int) -> list[str]:
    """The names of the parts that hold a replicate's first steps, in order."""
    names: list[str] = []
    step, number = 0, "[0-9]" * 10
    for path in sorted((folder / "interactions").glob(f"{replicate:06}-{number}-{number}.parquet")):
        _, first, last = map(int, path.stem.split("-"))
        if first == step + 1 and last <= steps_done:
            names.append(path.name)
            step = last
    if step < steps_done:
        raise damaged(folder / "interactions" / f"{replicate:06}-{step + 1:010}-….parquet")
    return names


def read_records(folder: Path, part: str, outcomes: int) -> Records:
    present = _read(folder / "interactions" / part, []).schema.metadata[b"tables"].decode().split()

    def read(name: str, layout: Layout) -> Columns:
        if name not in present:
            return empty(layout)
        spread = {
            column: [f"{column}_{n}" for n in range(outcomes)] if kind.shape else [column]
            for column, kind in layout.items()
        }
        table = _read(folder / name / part, [flat for names in spread.values() for flat in names])
        return {
            column: _side_by_side(table.select(names)).reshape(-1, *layout[column].shape)
            for column, names in spread.items()
        }

    step: Layout = {"step": np.dtype(np.int32)}
    return Records(*(read(name, step | layout) for name, layout in layouts(outcomes).items()))


def _write(table: pa.Table, replicate: int, path: Path) -> None:
    numbers = pa.repeat(pa.scalar(replicate, pa.int32()), len(table))
    table = table.add_column(0, "replicate", numbers)
    # A column that cannot have gaps is quicker to write. Only a decline can lack a provider.
    fields = [field.with_nullable(field.name == "provider") for field in table.schema]
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft:
        pq.write_table(
            table.cast(pa.schema(fields, table.schema.metadata)),
            draft,
            compression="lz4",
            write_batch_size=1 << 16,
            use_dictionary=_REPETITIVE,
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
    columns = [column.to_numpy() for column in table.columns]
    rows = np.empty((len(table), len(columns)), columns[0].dtype)
    size = max(_CELLS_IN_CACHE // len(columns), 1000)
    for first in range(0, len(rows), size):
        for place, column in enumerate(columns):
            rows[first : first + size, place] = column[first : first + size]
    return rows
