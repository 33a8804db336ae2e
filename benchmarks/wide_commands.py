"""The commands' cases, for wide_tools.py."""

from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

import networkx as nx

from benchmarks.wide_functions import RANDOM, SWARM, Case, along_each_axis, swarm_run
from bridgezone.platform.cli import app
from tests.made_up_runs import make_run
from tests.untrained_runs import untrained_run

TRAINED = Path(__file__).parents[1] / "tests/fixtures/format_1"
NODES = (35, 200, 2000)


def starts():
    """Each is a name and a program."""

    def program(*words):
        arguments = f"import sys; sys.argv[1:] = {list(map(str, words))}"
        return f"{arguments}; from bridgezone.platform.cli import main; main()"

    graph = TRAINED / "ddqn"
    yield "`list`", program("list")
    yield "`check`", program("check", "speaker_listener")
    yield "`evaluate`", program("evaluate", graph)
    yield "`inspect`", program("inspect", graph)
    yield "`render`", program("render", graph)
    yield "`report`", program("report", graph)
    yield "`network`", program("network")
    yield "`network --out`", program("network", "--out", "network")
    yield "`load_policy`", f"import bridgezone; bridgezone.load_policy({str(graph)!r})"
    yield "`knn_gabriel`", "from bridgezone.graphs import *; knn_gabriel([(0, 0), (1, 1)])"


def command(*words):
    return partial(app, list(map(str, words)), standalone_mode=False)


@cache
def preset_run(preset):
    return untrained_run(mkdtemp(dir="."), preset, {}, [0])


def playing():
    def checking(**sizes):
        return command("check", "basic", f"env.id={SWARM}", f"env.kwargs={sizes}")

    def evaluating(run, episodes):
        return command("evaluate", run(), "--episodes", episodes)

    def playing_for(name, preset, out, steps):
        words = [preset_run(preset), f"env.kwargs.max_cycles={steps}", "--out", out, "--overwrite"]
        return command(name, *words, *(["--steps", steps] if name == "inspect" else []))

    yield from along_each_axis("`check`", checking)
    for name, run, episodes in (
        ("a batched env", swarm_run, (100, 1000, 10_000)),
        ("mpe2", partial(preset_run, "speaker_listener_muted"), (10, 100, 1000)),
    ):
        yield Case(f"`evaluate`, {name}", episodes, "episodes", partial(evaluating, run))
    yield from along_each_axis(
        "`evaluate`, 100 episodes", lambda **sizes: evaluating(partial(swarm_run, **sizes), 100)
    )
    yield from along_each_axis(
        "`inspect`, 10 steps", lambda **sizes: command("inspect", swarm_run(**sizes), "--overwrite")
    )
    for name, preset, out, steps in (
        ("inspect", "speaker_listener_muted", "a.html", (25, 200, 2000)),
        ("render", "speaker_listener_muted", "a.gif", (10, 100, 1000)),
        ("render", "speaker_listener_muted", "a.mp4", (10, 25, 250)),
        ("render", "usv_auv", "a.gif", (10, 100, 1000)),
    ):
        play = partial(playing_for, name, preset, out)
        yield Case(f"`{name}`, {preset}, {Path(out).suffix}", steps, "steps", play)


def reports():
    def reporting(arms, seeds, **options):
        folder = Path(mkdtemp(dir="."))
        for arm in range(arms):
            returns, lr = RANDOM.normal(-8 - arm / 4, 0.5, seeds).tolist(), 1e-3 * (arm + 1)
            make_run(
                folder / f"arm_{arm}", returns, f"algorithm.lr={lr}", sent=50.0 * arm, **options
            )
        return command("report", folder)

    yield Case("`report`, 2 arms", (1, 50, 500), "seeds each", partial(reporting, 2))
    yield Case("`report`, 10 seeds each", (1, 5, 50), "arms", partial(reporting, seeds=10))


def networks():
    def drawn(chance, nodes, *options):
        roles = {"a": {"count": nodes // 5}, "b": {"count": nodes - nodes // 5}}
        links = {"a": dict.fromkeys("ab", chance(nodes)), "b": {"b": chance(nodes)}}
        Path("a.yaml").write_text(f"roles: {roles}\nlinks: {links}\nmax_degree: null")
        return command("network", "a.yaml", "draws=2", *options)

    def given(make, nodes, *options):
        nx.write_graphml_xml(nx.convert_node_labels_to_integers(make(nodes)), "a.graphml")
        return command("network", "a.graphml", *options)

    def sparse(nodes):
        return nx.gnm_random_graph(nodes, 3 * nodes, seed=0)

    yield Case("`network`", (10, 200, 2000), "draws", lambda n: command("network", f"draws={n}"))
    # Every node is searched from, and the Laplacian's eigenvalues take cubic time.
    for name, prepare in {
        "2 draws, degree 6": partial(drawn, lambda nodes: 6 / nodes),
        "2 draws, a tenth of all pairs": partial(drawn, lambda nodes: 0.1),
        "a file, degree 6": partial(given, sparse),
        "a file, a tenth of all pairs": partial(given, partial(nx.gnp_random_graph, p=0.1, seed=0)),
        "a ring": partial(given, nx.cycle_graph),
        "a path": partial(given, nx.path_graph),
        "a torus": partial(given, lambda n: nx.grid_2d_graph(5, n // 5, periodic=True)),
        "a star": partial(given, lambda n: nx.star_graph(n - 1)),
        "copies of a 5-ring": partial(
            given, lambda n: nx.disjoint_union_all([nx.cycle_graph(5)] * (n // 5))
        ),
        "degree 6, with figures": lambda nodes: given(sparse, nodes, "--out", "network"),
    }.items():
        yield Case(f"`network`, {name}", NODES, "nodes", prepare, 3)
