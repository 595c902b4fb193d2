"""Writes a scenario out with every default filled in, so that it means the same in any release."""

import shutil
from pathlib import Path
from typing import Any

import tomli_w

from agents_sim.simulation.groups import Group, Section
from agents_sim.simulation.network import Network
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.simulation.scenario import Scenario
from agents_sim.specs import Spec
from agents_sim.values import plain

SCENARIO = "scenario.toml"
INPUTS = "inputs"


def resolved_text(scenario: Scenario, network_file: str | None = None) -> str:
    """The scenario as TOML. `network_file` is where a network that is not generated will be."""
    network = scenario.network
    if isinstance(network, Spec):
        table = network.table()
    else:
        table = {"file": network_file or _network_name(network)}
        if isinstance(network, NetworkFile) and network.directed is not None:
            table["directed"] = network.directed
        if network.integer_ids:
            table["integer_ids"] = True
    document = dict(scenario) | {
        "utilities": None if scenario.events else scenario.outcome_utilities.tolist(),
        "snapshots": dict(scenario.snapshots) | {"every": scenario.snapshot_interval},
        "network": table,
        "agents": [_group_table(group) for group in scenario.agents],
    }
    return tomli_w.dumps(_written(document))


def write_scenario(scenario: Scenario, folder: Path) -> None:
    """Write `scenario.toml`, with a copy of any network that is not generated."""
    network, relative = scenario.network, None
    if not isinstance(network, Spec):
        relative = f"{INPUTS}/{_network_name(network)}"
        (folder / INPUTS).mkdir(exist_ok=True)
        if isinstance(network, Network):
            _write_graphml(network, folder / relative)
        elif network.file.resolve() != (folder / relative).resolve():
            shutil.copyfile(network.file, folder / relative)
    (folder / SCENARIO).write_text(resolved_text(scenario, relative), "utf-8")


def _network_name(network: Network | NetworkFile) -> str:
    return network.file.name if isinstance(network, NetworkFile) else "network.graphml"


def _group_table(group: Group) -> dict[str, Any]:
    table = dict(group) | group.parts | {"witnesses": group.witnesses if group.estimator else None}
    if isinstance(group.place, list):  # Nodes are matched as text, and may be tuples.
        table["place"] = [node if isinstance(node, int) else str(node) for node in group.place]
    return _written(table)


def _written(table: Section | dict[str, Any]) -> dict[str, Any]:
    def value_of(part: Any) -> Any:
        if isinstance(part, Section | dict):
            return _written(part)
        return part.table() if isinstance(part, Spec) else plain(part)

    return {key: value_of(part) for key, part in dict(table).items() if part is not None}


def _write_graphml(network: Network, path: Path) -> None:
    import networkx as nx

    graph = network.to_networkx()
    for _, attributes in graph.nodes(data=True):
        # GraphML gives an attribute one type on all nodes, and placement compares text.
        attributes.update({key: str(value) for key, value in attributes.items()})
    nx.write_graphml(graph, path)
