import base64
import io
import json
import re
from collections import Counter

import numpy as np
import pytest
from mpe2 import simple_speaker_listener_v4
from PIL import Image

import bridgezone
from bridgezone.envs.registry import make_pettingzoo
from bridgezone.platform.audit import record
from bridgezone.platform.audit.inspection import inspect
from tests.browser import open_page
from tests.toy_envs import ComeAndGo

HOSTILE = "</script><img src=x onerror=alert(1)>{{ 7 }}"
REMEMBERS = {"zone.share": "learned", "algorithm.name": "ppo", "algorithm.gru": 8}
TURNS = {"env": {"id": "tests.toy_envs:TurnTaking"}, "zone": {"share": "raw"}}
FLEET = {"env": {"id": "tests.toy_envs:Fleet"}, "zone": {"share": "both"}}
DRAWN = """
import numpy as np
from tests.toy_envs import ComeAndGo

class Drawn(ComeAndGo):
    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        return np.full((5, 7, 3), 40 * self.steps, np.uint8)
"""


class Renamed(ComeAndGo):
    LAST_STEP = {"walker_0": 6, "walker_1": 2, "scout_0": 6, HOSTILE: 6}

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.agents.append(HOSTILE)
        return self._observe(), {agent: {} for agent in self.agents}


@pytest.fixture
def recorded(tmp_path):
    def recorded(run, **options):
        path = inspect(run, out=tmp_path / "a.jsonl", overwrite=True, **options)
        lines = path.read_text().splitlines()
        header, *steps = (json.loads(line, parse_constant=pytest.fail) for line in lines)
        return header, steps

    return recorded


@pytest.mark.parametrize("overrides", [{}, REMEMBERS])
def test_the_record_is_the_episode_that_the_policy_plays(untrained, recorded, overrides):
    run = untrained("speaker_listener_muted", overrides or None)
    header, steps = recorded(run, seed=1, episode=3)
    policy = bridgezone.load_policy(run, seed=1)
    env = policy.wrap(simple_speaker_listener_v4.parallel_env())
    observations, _ = env.reset(seed=3)
    for step in steps:
        actions = policy.act(observations)
        world = {each.name: each.state.p_pos for each in env.unwrapped.world.entities}
        for thing in step["agents"] + step["scenery"]:
            assert thing["position"] == pytest.approx(world[thing["name"]], abs=1e-4)
        observations, rewards, *_ = env.step(actions)
        for agent in step["agents"]:
            assert agent["action"] == actions[agent["name"]] == np.argmax(agent["scores"])
            assert agent["reward"] == pytest.approx(rewards[agent["name"]], rel=1e-4)
    assert not env.agents and header["length"] == len(steps) == 25
    total = sum(step["agents"][0]["reward"] for step in steps)
    assert header["evaluation"]["return"] == pytest.approx(total, rel=1e-4)


def test_the_graph_is_whole_and_named(mission, recorded):
    header, steps = recorded(mission)
    owners = [node["agent"] for node in header["nodes"]]
    assert [node["name"] for node in header["nodes"][9:12]] == ["x", "y", "target direction x"]
    assert any(step["graph"]["bridges"] for step in steps)
    for step in steps:
        graph, zone_of = step["graph"], {a: zone for zone in step["zones"] for a in zone}
        seen = [value for agent in step["agents"] for value in agent["observation"]]
        assert np.ravel(graph["values"]).tolist() == seen
        assert np.shape(graph["decoded"]) == np.shape(graph["values"])
        pairs = set()
        for bridge in graph["bridges"]:
            assert bridge["agents"] == [owners[node] for node in bridge["nodes"]]
            assert set(bridge["agents"]) <= set(zone_of[bridge["agents"][0]])
            pairs |= {(a, b) for a in bridge["nodes"] for b in bridge["nodes"] if a != b}
        assert {(a, b) for a, b in graph["edges"] if owners[a] != owners[b]} == pairs
        for weights in (layer for layers in graph["attention"].values() for layer in layers):
            sums = np.bincount(np.array(graph["edges"])[:, 1], weights)
            np.testing.assert_allclose(sums, np.ones(len(owners)), atol=1e-3)


def test_the_action_alone_is_the_action_when_revoked(mission, recorded):
    _, [shared] = recorded(mission, steps=1)
    header, [revoked] = recorded(mission, steps=1, revoke=["auv", "usv"])
    assert len(header["revoked"]) == len(revoked["zones"]) == 5
    assert revoked["graph"]["bridges"] == []
    for before, after in zip(shared["agents"], revoked["agents"], strict=True):
        assert before["action_alone"] == after["action"] == after["action_alone"]
    assert any(agent["action"] != agent["action_alone"] for agent in shared["agents"])


def test_a_window_is_a_slice_of_the_whole(mission, recorded, capsys, monkeypatch):
    _, whole = recorded(mission)
    header, part = recorded(mission, start=27, steps=2)
    assert [step["agents"] for step in part] == [step["agents"] for step in whole[27:29]]
    assert header["length"] == 30 and "--start 29" in capsys.readouterr().err
    monkeypatch.setattr(record, "MAX_BYTES", 1_000)
    assert len(recorded(mission)[1]) < 30 and "--start" in capsys.readouterr().err


def test_in_a_turn_based_game_one_agent_acts_and_illegal_moves_have_no_score(untrained, recorded):
    _, steps = recorded(untrained(TURNS))
    assert [step["agents"][2]["alive"] for step in steps] == [False] * 3 + [True] * 5
    for step in steps:
        [mover] = [agent for agent in step["agents"] if "action" in agent]
        assert Counter(mover["scores"])[None] == 1
        assert sum(filter(None, mover["scores"])) == pytest.approx(1, abs=1e-3)


def test_a_picture_is_recorded_as_the_agent_saw_it(untrained, recorded):
    run = untrained("speaker_listener_picture", {"zone.share": "raw"})
    _, [step] = recorded(run, steps=1)
    [url] = step["agents"][0]["images"].values()
    shown = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    observations, _ = make_pettingzoo(bridgezone.load_policy(run).experiment.env).reset(seed=0)
    np.testing.assert_array_equal(shown, observations["speaker_0"])


def test_a_users_file_is_drawn_and_its_folder_is_not_told(untrained, recorded, tmp_path):
    (tmp_path / "mine.py").write_text(DRAWN)
    run = untrained({"env": {"id": f"{tmp_path}/mine.py:Drawn"}, "zone": {"share": "none"}})
    header, steps = recorded(run)
    assert header["env"] == "mine.py:Drawn"
    assert len({step["picture"] for step in steps}) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "a.pdf"}, "must end in .html or .jsonl"),
        ({"out": "kept.html"}, "already exists"),
        ({"out": "kept.html/a.html"}, "is not a folder"),
        ({"seed": 7}, "no seed 7"),
        ({"episode": -1}, "--episode must be"),
        ({"steps": 10_001}, "--steps must be"),
        ({"start": 25}, "the last step is 24"),
        ({"overrides": ["zone.share=raw"]}, "was fixed"),
        ({"overrides": ["evaluation.max_steps=3"]}, "had not ended"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(
    muted, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept.html").write_text("mine")
    with pytest.raises(bridgezone.InputError, match=message):
        inspect(muted, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_page_shows_the_record(muted, recorded, tmp_path):
    header, steps = recorded(muted)
    with open_page(inspect(muted, out=tmp_path / "a.html")) as visit:
        page = visit.page
        page.wait_for_selector("body[data-ready]")
        page.click("#forward")
        page.keyboard.press("ArrowRight")
        assert page.inner_text("#step").startswith("Step 2 ")
        graph, listener = steps[2]["graph"], page.locator(".agent").nth(1)
        action = header["agents"][1]["actions"][steps[2]["agents"][1]["action"]]
        assert f"Chooses {action}." in listener.inner_text()
        row = listener.locator("tr", has_text="landmark 0 dx").inner_text().replace("−", "-")
        shown = [float(cell) for cell in row.split("\t")[1:]]
        assert shown == pytest.approx(graph["values"][5] + graph["decoded"][5], abs=0.006)
        assert page.locator(".node").count() == 14 and page.locator(".bridging").count() == 2
        assert "speaker_0: goal" in page.inner_text("#bridges")

        page.select_option("#layer", "2")
        page.check("#latent")
        page.locator(".node").nth(5).dispatch_event("click")
        weights = zip(graph["edges"], graph["attention"]["listener"][1], strict=True)
        expected = [weight for (_, to), weight in weights if to == 5]
        shown = [float(text) for text in page.locator(".weight").all_text_contents()]
        assert shown == pytest.approx(expected, abs=0.006)

        with page.expect_download() as download:
            page.click("#download")
        assert download.value.path().read_text() == (tmp_path / "a.jsonl").read_text()
        assert visit.requests == visit.errors == []


def test_every_kind_of_run_gives_a_page_and_names_stay_text(untrained, tmp_path):
    short = {"env.kwargs.max_cycles": 4}
    runs = [
        (untrained({"env": {"id": f"{__name__}:Renamed"}}), HOSTILE),
        (untrained(TURNS), "Does not act"),
        (untrained(FLEET), "boat_0"),
        (untrained({"env": {"id": "tests.toy_envs:Dials"}, "zone": {"share": "raw"}}), "entry 1"),
        (untrained("usv_auv", short | {"algorithm.name": "scripted"}), "target distance"),
        (untrained("usv_auv", short | {"env.kwargs.auvs": 9}), "Zone of"),
        (untrained("speaker_listener", {"zone.share": "none"}), "landmark 2 dy"),
    ]
    path = tmp_path / "a.html"
    path.touch()
    with open_page(path) as visit:
        for run, text in runs:
            inspect(run, out=path, overwrite=True)
            visit.page.reload()
            visit.page.wait_for_selector("body[data-ready]")
            assert text in visit.page.inner_text("body")
            visit.page.evaluate("state.steps.forEach((_, index) => go(index))")
            assert not re.search(r"undefined|NaN|\[object", visit.page.inner_html("main"))
            assert visit.requests == visit.errors == []
