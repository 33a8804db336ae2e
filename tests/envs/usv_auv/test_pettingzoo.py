import pettingzoo
import pytest
from pettingzoo import test as checks

from bridgezone.envs import usv_auv_v0

LOSSY = {"usvs": 2, "auvs": 4, "links": {"usv_auv": 0.5}, "dropout": {"usv": 0.05, "auv": 0.05}}


@pytest.mark.parametrize("kwargs", [{}, {"usv_control": "planned"}, LOSSY])
def test_api_and_seeds(kwargs):
    kwargs = kwargs | {"max_cycles": 30}
    checks.parallel_api_test(usv_auv_v0.parallel_env(**kwargs), num_cycles=100)
    checks.api_test(usv_auv_v0.env(**kwargs), num_cycles=100)
    checks.parallel_seed_test(lambda: usv_auv_v0.parallel_env(**kwargs))
    checks.seed_test(lambda: usv_auv_v0.env(**kwargs), num_cycles=50)


def test_render():
    checks.render_test(usv_auv_v0.env)


def test_max_cycles():
    checks.max_cycles_test(usv_auv_v0)


def test_registered_id():
    env = pettingzoo.make("parallel", "bridgezone/usv_auv_v0", auvs=3)
    assert env.possible_agents == ["usv_0", "auv_0", "auv_1", "auv_2"]
