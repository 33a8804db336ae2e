"""bridgezone's measures in the results of a stock algorithm."""

from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

from bridgezone.errors import InputError
from bridgezone.rllib.env import ZoneEnv


class EpisodeMetrics(RLlibCallback):
    """Logs each `ZoneEnv.summary` under `env_runners`, as the mean of the latest episodes.

    `return` is averaged over agents, whereas RLlib's `episode_return_mean` sums over them.
    """

    def on_episode_end(  # type: ignore[override]
        self, *, env_runner: Any, metrics_logger: Any, env: Any, env_index: int, **kwargs: Any
    ) -> None:
        played = env.envs[env_index].unwrapped
        if not isinstance(played, ZoneEnv):
            raise InputError(f"EpisodeMetrics needs a ZoneEnv, not a {type(played).__name__}.")
        window = env_runner.config.metrics_num_episodes_for_smoothing
        for name, value in played.summary().items():
            metrics_logger.log_value(name, value, reduce="mean", window=window)

    def on_train_result(self, *, result: dict[str, Any], **kwargs: Any) -> None:
        # Tune's TensorBoard logger plots against this, and otherwise against the iteration.
        result["timesteps_total"] = int(result["num_env_steps_sampled_lifetime"])
