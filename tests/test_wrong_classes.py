"""A user's class that breaks its interface gets one error that says how."""

import numpy as np
import pytest
import torch
from torch import nn

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.conformance import check_batched
from bridgezone.envs.zones import Zoned
from bridgezone.errors import InputError
from bridgezone.models.features import FrozenFeatures
from bridgezone.models.inputs import Inputs
from bridgezone.models.own_parts import own_body, own_branch
from bridgezone.models.sharing import Branch
from tests.teams import untrained_blueprint
from tests.toy_tasks import NameYourOwn


class NoWidth(Branch):
    pass


class NoBytes(Branch):
    width = 3


class WrongShape(NoBytes):
    message_bytes = {"left": 1, "right": 1}

    def forward(self, inputs):
        return torch.zeros(inputs.steps, 3)


class Misspelt(Branch):
    def __init__(self, role, blueprint):
        self.width = blueprint.modle.message


def no_arguments():
    pass


def no_module(inputs, widths):
    return 3


def wrong_width(inputs, widths):
    return nn.Linear(inputs, 7)


def wrong_inputs(inputs, widths):
    return nn.Linear(7, widths[-1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_module", "no subclass"),
        ("NoWidth", "must set `width`"),
        ("NoBytes", "must set `message_bytes`, a dict with left, right"),
        ("WrongShape", r"returned \[5, 3\].* here \[5, 2, 3\]"),
        ("Misspelt", "failed: AttributeError.*modle"),
    ],
)
def test_a_wrong_way_of_sharing(name, message):
    zone = ZoneConfig(share=f"{__name__}:{name}")
    env = Zoned(NameYourOwn(5), zone)
    blueprint = untrained_blueprint(env.roles, zone)
    frames = FrozenFeatures(blueprint, None)(env.reset(range(5)))
    with pytest.raises(InputError, match=f"zone.share: .*{message}"):
        own_branch(Branch, "right", blueprint)(Inputs(frames, list(env.slots), torch.device("cpu")))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_arguments", r"\(3, \[8\]\) failed: TypeError"),
        ("no_module", "gave int, not a torch module"),
        ("wrong_width", r"into \[2, 7\], and must give \[2, 8\]"),
        ("wrong_inputs", r"given \[2, 3\], failed"),
    ],
)
def test_a_wrong_body(name, message):
    with pytest.raises(InputError, match=f"model.body: .*{message}"):
        own_body(f"{__name__}:{name}", 3, [8])


def with_observations(change):
    def changed(view):
        view.observations["right"] = change(view.observations["right"])
        return view

    return changed


@pytest.mark.parametrize(
    ("method", "change", "message"),
    [
        ("observe", vars, "returned dict, not a View"),
        ("observe", with_observations(lambda x: x[:, 0]), r"\['right'\] is float32 \[5, 1\]"),
        ("observe", with_observations(np.float64), r"must be a float32 array \[5, 2, 1\]"),
        ("advance", tuple, "returned tuple, not an Outcome"),
        ("advance", lambda x: x._replace(rewards=x.rewards[:, :1]), r"rewards is .* \[5, 1\]"),
        ("advance", lambda x: x._replace(done=x.done.astype(int)), "done is int64"),
    ],
)
def test_a_wrong_batched_env(method, change, message):
    env = NameYourOwn(5)
    check_batched(env, "toy")
    right = getattr(env, method)
    setattr(env, method, lambda *arguments: change(right(*arguments)))
    with pytest.raises(InputError, match=f"toy: .*{message}"):
        check_batched(env, "toy")


def test_a_batched_env_without_roles():
    env = NameYourOwn(5)
    del env.roles
    with pytest.raises(InputError, match="must set `roles`"):
        check_batched(env, "toy")
