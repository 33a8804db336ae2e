import json

import pytest

from tests.untrained_runs import untrained_run


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """`untrained(experiment, overrides)` is a run with seeds 0 and 1. Do not edit it."""
    made = {}

    def cached(source, overrides=None):
        key = json.dumps([source, overrides])
        if key not in made:
            made[key] = untrained_run(tmp_path_factory.mktemp("run"), source, overrides or {})
        return made[key]

    return cached


@pytest.fixture
def muted(untrained):
    return untrained("speaker_listener_muted")


@pytest.fixture
def mission(untrained):
    return untrained("usv_auv_bridged", {"env.kwargs.max_cycles": 30})
