"""Settings of the algorithms, by family."""

from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from bridgezone.settings import Fraction, Settings

MOST_ROUND_STEPS = 10_000_000


class RolloutConfig(Settings):
    """How experience is collected. A round is `envs` × `length` env steps, then learning."""

    envs: int = Field(default=32, ge=1, le=65_536)
    """Copies of the env, over all runners."""
    length: int = Field(default=25, ge=1, le=100_000)
    """Steps of each copy in one round."""
    runners: NonNegativeInt = 0
    """Extra processes that step the envs, one CPU each. With 0, the trial does it."""

    @property
    def steps(self) -> int:
        return self.envs * self.length

    def rounds_for(self, steps: int) -> int:
        return -(-steps // self.steps)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.runners > self.envs:
            raise ValueError(f"{self.runners} runners cannot share {self.envs} envs")
        if self.steps > MOST_ROUND_STEPS:
            raise ValueError(f"envs × length is {self.steps:,}, and at most {MOST_ROUND_STEPS:,}")
        return self


class EvaluationConfig(Settings):
    """Episodes of the greedy policy, on reset seeds that training never uses."""

    episodes: int = Field(default=1000, ge=1, le=1_000_000)
    """At the end, on reset seeds from 0."""
    progress_episodes: int = Field(default=50, ge=1, le=1_000_000)
    """Every `evaluate_every` steps, on reset seeds from 1,000,000."""
    max_steps: PositiveInt = 100_000
    """An episode longer than this is an error, so that an endless env cannot hang a run."""


class LearningConfig(Settings):
    """What every family that learns has."""

    algorithm_class: ClassVar[str]
    network_class: ClassVar[str]
    action_kinds: ClassVar[tuple[str, ...]]

    lr: PositiveFloat = 1e-3
    """Adam's learning rate at the start."""
    lr_end: Fraction = 0.0
    """The share of `lr` left at the last step. It falls linearly; 1 keeps it constant."""
    gamma: Fraction = 0.95
    """Discount for each decision."""
    grad_clip: PositiveFloat | None = 10.0
    """Largest gradient norm, for each role."""
    reward_clip: PositiveFloat | None = None
    """Learn from rewards clipped to ± this. Reported returns are never changed."""
    reward_transform: Literal["none", "sqrt"] = "none"
    """`sqrt` learns from sign(r)·√|r|, which sharpens a squared distance near its goal."""

    @property
    def reads_state(self) -> bool:
        """Whether a critic or mixer would use the env's global state."""
        return False

    @property
    def mixes(self) -> bool:
        """Whether each team learns one value."""
        return False

    def network_options(self) -> dict[str, Any]:
        return {}


class OffPolicyConfig(LearningConfig):
    """What the families with a replay buffer have."""

    buffer: PositiveInt = 200_000
    """Most env steps kept for replay."""
    batch_size: int = Field(default=128, ge=1, le=1_000_000)
    """Env steps in one update, each with all its agents."""
    warmup: NonNegativeInt = 1_000
    """Env steps of random actions before the first update, but at most half of `steps`."""
    update_every: PositiveFloat = 16
    """Env steps for each update."""
    tau: float = Field(default=0.02, gt=0, le=1)
    """How far the target networks move toward the learned ones."""
    target_every: PositiveInt = 1
    """Updates between two such moves."""

    def warmup_within(self, steps: int) -> int:
        return min(self.warmup, steps // 2)


class QLearningConfig(OffPolicyConfig):
    """DQN, Double DQN, VDN and QMIX."""

    algorithm_class = "bridgezone.algorithms.q_learning:QLearning"
    network_class = "bridgezone.models.q_network:QNetwork"
    action_kinds = ("discrete", "multi-discrete")

    name: Literal["dqn", "ddqn", "vdn", "qmix"]
    """All but `dqn` pick the next action with the learned network and value it with the target.
    `vdn` and `qmix` learn each team's value from its mean reward."""
    epsilon_end: Fraction = 0.05
    """The last chance of a random action. The first is 1."""
    epsilon_fraction: Fraction = 0.3
    """The share of `steps` over which that chance falls."""
    mixer_width: int = Field(default=32, ge=1, le=1024)
    """QMIX: width of the mixer's hidden layer."""

    @property
    def reads_state(self) -> bool:
        return self.name == "qmix"

    @property
    def mixes(self) -> bool:
        return self.name in ("vdn", "qmix")

    def network_options(self) -> dict[str, Any]:
        return {"mixer": self.name, "mixer_width": self.mixer_width} if self.mixes else {}

    def unused(self) -> dict[str, str]:
        return {} if self.name == "qmix" else {"mixer_width": "name"}


class OnPolicyConfig(LearningConfig):
    """PPO and MAPPO."""

    algorithm_class = "bridgezone.algorithms.on_policy:OnPolicy"
    network_class = "bridgezone.models.policy_value_network:PolicyValueNetwork"
    action_kinds = ("discrete", "multi-discrete", "bounded continuous", "unbounded continuous")

    name: Literal["ppo", "mappo"]
    """`ppo`'s critic reads what the agent does. `mappo`'s also attends over the other agents, and
    reads the env's `state()`."""
    epochs: PositiveInt = 4
    """Passes over each round."""
    minibatches: PositiveInt = 4
    """Updates in each pass."""
    clip: PositiveFloat = 0.2
    """How far the probability ratio may leave 1."""
    gae_lambda: Fraction = 0.95
    """λ of generalised advantage estimation."""
    entropy: NonNegativeFloat = 0.01
    """Weight of the entropy bonus."""
    value_weight: PositiveFloat = 0.5
    """Weight of the critic's squared error."""
    gru: int | None = Field(default=None, ge=1, le=8192)
    """Width of a GRU that remembers each agent's episode. `null` for none."""
    gru_steps: PositiveInt = 32
    """Most env steps that a gradient flows back through the GRU, within one round."""

    @property
    def reads_state(self) -> bool:
        return self.name == "mappo"

    def network_options(self) -> dict[str, Any]:
        return {"central": self.name == "mappo", "gru": self.gru}

    def unused(self) -> dict[str, str]:
        return {} if self.gru else {"gru_steps": "gru"}


class ActorCriticConfig(OffPolicyConfig):
    """DDPG, TD3 and SAC."""

    algorithm_class = "bridgezone.algorithms.actor_critic:ActorCritic"
    network_class = "bridgezone.models.actor_critic_network:ActorCriticNetwork"
    action_kinds = ("bounded continuous",)

    name: Literal["ddpg", "td3", "sac"]
    """`td3` and `sac` have twin critics. `sac` has a stochastic actor."""
    central_critic: bool = False
    """The critic also sees the other agents' observations and actions, and the env's `state()`:
    MADDPG, MATD3 or MASAC."""
    noise: NonNegativeFloat = 0.2
    """DDPG and TD3: spread of the exploration noise, on actions scaled to ±1."""
    target_noise: NonNegativeFloat = 0.2
    """TD3: spread of the noise on target actions, which is clipped to 2.5 times this."""
    actor_every: PositiveInt = 2
    """TD3: critic updates for each actor update."""
    temperature: PositiveFloat = 0.1
    """SAC: the entropy's first weight. It is then tuned to hold `target_entropy`."""
    target_entropy: float = -1.0
    """SAC: the entropy wanted for each action dimension."""

    @property
    def reads_state(self) -> bool:
        return self.central_critic

    def network_options(self) -> dict[str, Any]:
        return {
            "critics": 1 if self.name == "ddpg" else 2,
            "central": self.central_critic,
            "temperature": self.temperature if self.name == "sac" else None,
        }

    def unused(self) -> dict[str, str]:
        td3_only, sac_only = ["target_noise", "actor_every"], ["temperature", "target_entropy"]
        keys = {"ddpg": td3_only + sac_only, "td3": sac_only, "sac": ["noise", *td3_only]}
        return dict.fromkeys(keys[self.name], "name")


class ScriptedConfig(Settings):
    """The USV/AUV env's scripted pilot. Nothing is trained."""

    name: Literal["scripted"]
    """Each AUV heads straight for its target. A learned USV follows the centroid of its fixes."""
    speed: PositiveFloat = 1.7
    """The AUVs' speed in m/s, held within each one's limits."""


def algorithm_names(family: type[LearningConfig | ScriptedConfig]) -> tuple[str, ...]:
    return get_args(family.model_fields["name"].annotation)


FAMILIES = (QLearningConfig, OnPolicyConfig, ActorCriticConfig)

AlgorithmSettings = Annotated[
    QLearningConfig | OnPolicyConfig | ActorCriticConfig | ScriptedConfig,
    Field(discriminator="name"),
]
