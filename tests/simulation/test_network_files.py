import gzip

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_sim.errors import InputError
from agents_sim.simulation import network_files
from agents_sim.simulation.network_files import NetworkFile
from agents_sim.tabular import blocks

WRITERS = {
    "graphml": nx.write_graphml,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "edges": nx.write_edgelist,
}
PATH = {(1, 2), (2, 10)}


@pytest.fixture
def read(tmp_path):
    def read(content, name="edges.txt", directed=None):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return NetworkFile(tmp_path / name, directed).network

    return read


def edges_of(network):
    return {(network.ids[u], network.ids[v]) for u, v in network.edges}


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", WRITERS)
def test_what_networkx_writes_is_read_without_loops_or_repeats(tmp_path, suffix, kind, packed):
    graph = kind()
    graph.add_edges_from(["ab", "ab", "ba", "cb", "cc", "dd"], weight=2, colour="dark red")
    is_list = suffix == "edges"
    graph.add_nodes_from("" if is_list else "e")
    path = tmp_path / f"Graph.{suffix.upper()}{packed}"
    WRITERS[suffix](graph, str(path))
    network = NetworkFile(path, graph.is_directed() if is_list else None).network
    assert (list(network.ids), network.directed) == (list(graph), graph.is_directed())
    expected = ["ab", "ba", "cb"] if graph.is_directed() else ["ab", "bc"]
    assert edges_of(network) == set(map(tuple, expected))


@pytest.mark.parametrize("block", [4, 1 << 20])
@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 10",
        "\ufeff1,2\r\n2,10\r\n",
        "1;2;0,5\n2;10;1,5\n",
        "  1   2 \n\n  2\t10\n1 2\n",
        "# A comment\n%another\n1\t2 # the first\n#3\t4\n2\t10\n",
        "sep=,\n1,2\n,\n2,10\n",
        '"1", "2"\n"2", "10"\n',
        "1.000000000000000000e+00 2.0\n2 1.0e+01\n",
        "Weight,Target,Source\n5,2,1\n5,10,2\n",
        "Our small network\n\nrater,rated\n1,2\n2,10\n",
        "1,2\n2,10\n".encode("utf-16"),
    ],
)
def test_edge_lists_as_people_save_them(read, monkeypatch, content, block):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", block)
    network = read(content, directed=True)
    assert (network.ids, edges_of(network)) == ([1, 2, 10], PATH)


def test_names_are_kept_as_written(read):
    assert edges_of(read("from,to\nNew York,Zoë\n".encode("cp1252"))) == {("New York", "Zoë")}
    assert read('"New York" Oslo\nOslo Lima\n').ids == ["Lima", "New York", "Oslo"]
    assert read("007 7\n7 1.5\n").ids == ["007", "1.5", "7"]
    assert read("a,b,1\nc,d,2\n").ids == list("abcd")


@pytest.mark.parametrize("content", ["5\n6\n7\n1 2\n2 10\n", "1,2\n5,\n6\n7,\n2,10\n"])
def test_a_name_alone_is_a_node_without_edges(read, content):
    network = read(content)
    assert (network.ids, edges_of(network)) == ([1, 2, 5, 6, 7, 10], PATH)


def test_direction_is_the_files_unless_it_is_given(read):
    declared = "# Directed graph\n2 1\n"
    assert edges_of(read(declared)) == edges_of(read("% asym\n2 1\n")) == {(2, 1)}
    assert edges_of(read("2 1\n")) == edges_of(read(declared, directed=False)) == {(1, 2)}
    both = read("*Vertices 2\n*Edges\n1 2\n", "a.net", directed=True)
    assert edges_of(both) == {(1, 2), (2, 1)}


@pytest.mark.parametrize(
    ("text", "edge"),
    [
        ("# Links\n# target source\n\n2 1\n", (1, 2)),
        ("% time,from,to\n7,2,1\n", (2, 1)),
        ("# FromNodeId\tToNodeId\n2\t1\n", (2, 1)),
        ("# Links to and from\n2 1 5 9\n", (2, 1)),
    ],
)
def test_a_header_may_be_a_comment(read, text, edge):
    assert edges_of(read(text, directed=True)) == {edge}


def test_a_header_that_names_one_end_out_of_place_is_refused(read):
    assert edges_of(read("user,target\n2,1\n", directed=True)) == {(2, 1)}
    with pytest.raises(InputError, match="line 1 names only one end"):
        read("target,weight\n2,1\n")


def test_repeated_labels_do_not_merge_nodes(read):
    nodes = 'node [ id 4 label "Zürich" ] node [ id 9 label "Zürich" ]'
    gml = read(f"graph [ {nodes} {'edge [ source 4 target 9 ] ' * 2}]", "a.gml")
    assert (edges_of(gml), gml.attributes[0]["label"]) == ({(4, 9)}, "Zürich")
    assert read('*Vertices 2\n1 "a b"\n2 "a b"\n*Edges\n1 2\n', "a.net").ids == [1, 2]


def test_every_pajek_section(read):
    text = "*Vertices 4\n*Arcs\n1 2 0.5\n*Edgeslist\n3 1 2\n*Matrix\n0 0 0 1\n"
    assert edges_of(read(text, "a.net")) == {(1, 2), (3, 1), (1, 3), (3, 2), (2, 3), (1, 4)}


def test_a_list_of_many_blocks(read, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 10_000)
    pairs = np.random.default_rng(0).integers(5000, size=(20_000, 2)).tolist()
    text = "".join(f"{u}\t{v}\n" for u, v in pairs)
    network = read(gzip.compress(text.encode()), "a.gz", directed=True)
    assert edges_of(network) == {(u, v) for u, v in pairs if u != v}
    with pytest.raises(InputError, match="line 20001 has another separator"):
        read(text + "1 2\n")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "has no nodes"),
        ("a.csv", "source,target\n", "has no nodes"),
        ("a.csv", "a\nb\n", "no line with two nodes"),
        ("a.csv", "# A comment\n1,2\n,3\n", "line 3 lacks a source"),
        ("a.txt", "Oslo Lima\nNew York Oslo\nLima Rome\n", "line 2 has 3 fields"),
        ("a.csv", 'a,b\n"c,d\ne,f\n', "line 2 cannot be read"),
        ("a.gz", "1 2\n", "cannot be read"),
        ("a.graphml", "<graphml>", "not valid GraphML"),
        ("a.gml", "graph [ edge [ source 1 target 2 ] ]", "not valid GML"),
        ("a.net", "*Vertices 2\n*Edges\n1 3\n", "line 3 is not valid Pajek"),
    ],
)
def test_faults_name_the_file_and_the_cause(read, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read(content, name)


def test_the_limit_holds_for_the_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(network_files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(gzip.compress(b"1 2\n" * 1000), "a.gz")


PIECES = [*'\n\n\n,;\t  "#%{}120a', "1.0", "source", "to", "*Vertices 2", "*Arcs", "*Matrix"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["txt", "net"]))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces, suffix):
    path = tmp_path_factory.getbasetemp() / f"fuzzed.{suffix}"
    path.write_text("".join(pieces))
    try:
        network = NetworkFile(path).network
    except InputError:
        return
    assert len(set(network.ids)) == len(network) > network.edges.max(initial=0)
