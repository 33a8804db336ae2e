import json

import igraph
import networkx as nx
import numpy as np
import pytest

from bridgezone.envs.usv_auv import fisher_information
from bridgezone.errors import InputError
from bridgezone.platform.network import link_fims, run_network

GEPHI = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key attr.name="label" attr.type="string" for="node" id="label"/>
<key attr.name="Role" attr.type="string" for="node" id="r"><default>auv</default></key>
<key attr.name="x" attr.type="float" for="node" id="x"/>
<key attr.name="y" attr.type="float" for="node" id="y"/>
<key attr.name="depth" attr.type="float" for="node" id="d"><default>4</default></key>
<graph edgedefault="directed">
<node id="0"><data key="label">[/bold]$\\oops$</data><data key="r">_[red]$^$ 船</data>
  <data key="x">0</data><data key="y">0</data><data key="d">0</data></node>
<node id="1"><data key="x">3</data><data key="y">0</data></node>
<node id="2"><data key="x">9</data><data key="y">9</data></node>
<edge source="0" target="1"/><edge source="1" target="0"/><edge source="2" target="2"/>
</graph></graphml>"""

YED = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="urn:y">
<key for="node" id="d6" yfiles.type="nodegraphics"/>
<graph edgedefault="undirected" id="G">
<node id="n0" yfiles.foldertype="group"><graph id="n0:">
  <node id="n0::n0"><data key="d6"><y:ShapeNode><y:Geometry x="1" y="2"/>
    <y:NodeLabel>buoy<y:LabelModel/></y:NodeLabel></y:ShapeNode></data></node>
</graph></node>
<node id="n1"/><edge source="n1" target="n0::n0"/>
</graph></graphml>"""


@pytest.fixture
def run(capsys):
    def run(file=None, *overrides, out=None):
        run_network(file, list(overrides), True, out)
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


@pytest.fixture
def write(tmp_path):
    def write(text, name="a.graphml"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_the_default_ensemble_matches_the_paper(run):
    summary = run()
    assert summary["path_length"] == pytest.approx(1.721, abs=0.02)
    assert summary["spread"]["path_length"] == pytest.approx(0.029, abs=0.004)
    assert summary["largest_diameter"] <= 4
    assert summary["estimates"]["clustering"] == pytest.approx(summary["clustering"], abs=0.005)
    roles = summary["roles"].values()
    paper = [0.098, 0.0032, 0.0024, 0.02, 0.02, 0.022]
    assert [role["betweenness"] for role in roles] == pytest.approx(paper, rel=0.15)
    clustering = [0.264, 0.213, 0.361, 0.285, 0.270, 0.310]
    assert [role["clustering"] for role in roles] == pytest.approx(clustering, abs=0.015)


def test_a_file_replaces_the_model_and_an_override_changes_one_entry(run, write):
    changed = run(None, "links.C.M1=0.9", "roles.C.count=3", "draws=2")
    assert len(changed["nodes"]) == 36
    assert changed["settings"]["links"]["C"]["M2"] == 0.75
    file = write("roles: {hub: {count: 1}, leaf: {count: 4}}\nlinks: {leaf: {hub: 1}}", "a.yaml")
    star = run(file, "draws=2")
    assert star["path_length"] == pytest.approx(1.6)
    assert star["roles"]["hub"]["losing_all"] == {"efficiency": 1, "pairs_cut": 1, "information": 1}


def test_the_saved_settings_repeat_the_run(run, write):
    first = run(None, "draws=3", "seed=5", "roles.C.positions=[[0,0,0],[9,9,1]]")
    again = run(write(json.dumps(first["settings"]), "a.json"))
    assert again["nodes"] == first["nodes"] != run(None, "draws=3")["nodes"]
    assert first["nodes"][1]["position"] == [9, 9, 1]


def test_a_network_with_no_links_is_reported(run, capsys):
    summary = run(None, "max_degree=0", "draws=3")
    assert summary["path_length"] is None
    assert summary["connectivity"]["disconnected_draws"] == 3
    run_network(None, ["max_degree=0", "draws=3"], False, None)
    assert "Disconnected draws: 3 of 3" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["links.C.M1=1.2"], "links.C.M1 should be less than or equal to 1"),
        (["links.C.U11=0.1"], "Did you mean U1"),
        (["links.M1.C=0.1"], "one link"),
        (["roles.C.depth=-1"], "roles.C.depth should be greater"),
        (["roles.C.cuont=1"], "Did you mean count"),
        (["roles.C.positions=[[0,0,0]]"], "count is 2"),
        (["roles.U1.count=1999"], "2,000 nodes"),
        (["roles.U1.count=1900", "draws=1000"], "Use draws="),
    ],
)
def test_impossible_settings_are_refused(run, overrides, message):
    with pytest.raises(InputError, match=message):
        run(None, *overrides)


def test_link_fims():
    positions = np.array([[0, 0, 0], [3, 1, 4], [5, 0, 0], [0, 0, 0]], float)
    fims, _ = link_fims(positions, 2.0)
    assert fims[0, 1] == pytest.approx(fisher_information(positions[0], positions[1:2], 2.0))
    assert fims == pytest.approx(fims.swapaxes(0, 1))
    assert fims[0, 2] == pytest.approx(np.diag([0, 4 / 25]))
    assert not fims[0, 3].any()


@pytest.mark.parametrize("library", ["networkx", "igraph"])
def test_files_from_graph_libraries(run, tmp_path, library):
    graph, path = nx.karate_club_graph(), tmp_path / "club.graphml"
    if library == "networkx":
        nx.write_graphml(graph, path)
    else:
        igraph.Graph.from_networkx(graph).write_graphml(str(path))
    summary = run(path, "role_attribute=club", "depths.Officer=50")
    assert summary["path_length"] == pytest.approx(nx.average_shortest_path_length(graph))
    assert [role["count"] for role in summary["roles"].values()] == [17, 17]
    assert 10 ** summary["symmetry"]["log10_automorphisms"] == pytest.approx(480)
    assert summary["nodes"][33]["position"][2] == 50


def test_a_directed_disconnected_file_with_positions(run, write):
    summary = run(write(GEPHI), "gain=1")
    assert (summary["links"], summary["path_length"]) == (1, 1)
    assert summary["connectivity"]["components"] == 2
    assert summary["information"]["det_j"] == pytest.approx(0.016384 * 0.04)
    for note in ("two-way links: 3", "merged: 1", "loops left out: 1"):
        assert note in " ".join(summary["notes"])


def test_a_drawing_with_groups_and_no_roles(run, write):
    summary = run(write(YED))
    assert [node["name"] for node in summary["nodes"]] == ["buoy", "n1"]
    assert "No node has a role" in " ".join(summary["notes"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid XML"),
        (GEPHI[:-30], "not valid XML.*line"),
        (GEPHI.replace("UTF-8", "nonsense"), "not valid XML"),
        ("<gexf/>", "not GraphML"),
        ("<graphml><graph/></graphml>", "at least 2 nodes"),
        ("<graphml><graph/><graph/></graphml>", "2 graphs"),
        ('<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>', "entities"),
        (GEPHI.replace('target="1"', 'target="7"'), "'7', which is no node"),
        (GEPHI.replace('<node id="2"', '<node id="1"'), "id of its own"),
        (GEPHI.replace(">3<", ">3,5<"), "node '1' has x = 3,5"),
        (GEPHI.replace(">3<", ">NaN<"), "node '1' has x = NaN"),
        ("<graphml><graph>" + "<node/>" * 2001, "more than 2,000 nodes"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused(run, write, text, message):
    with pytest.raises(InputError, match=message):
        run(write(text))


def test_names_stay_text_and_only_our_own_files_are_replaced(write, tmp_path, capsys):
    file, out = write(GEPHI), tmp_path / "é out"
    for _ in range(2):
        run_network(file, [], False, out)
    assert "[/bold]$\\oops$" in capsys.readouterr().out
    assert json.loads((out / "network.json").read_text())["path_length"] == 1
    assert [path.read_bytes()[:4] for path in out.glob("*.png")] == [b"\x89PNG"] * 4
    (out / "paths.png").write_text("mine")
    with pytest.raises(InputError, match=r"paths\.png exists"):
        run_network(file, [], False, out)
    assert (out / "paths.png").read_text() == "mine"
    with pytest.raises(InputError, match="not a folder"):
        run_network(file, [], False, file)


def test_a_large_star_is_drawn(run, tmp_path):
    nx.write_graphml(nx.star_graph(600), tmp_path / "star.graphml")
    summary = run(tmp_path / "star.graphml", out=tmp_path)
    assert summary["symmetry"]["largest_multiplicity"] == 599
    assert (tmp_path / "topology.png").stat().st_size > 5_000
