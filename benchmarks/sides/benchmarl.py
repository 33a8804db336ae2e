"""BenchMARL's IPPO, IQL or ISAC on VMAS, with no evaluation, logger or checkpoint."""

import tempfile
from contextlib import suppress
from dataclasses import replace

import torch
from benchmarl.algorithms import IppoConfig, IqlConfig, IsacConfig
from benchmarl.environments import VmasTask
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.experiment.callback import Callback
from benchmarl.models import MlpConfig

from benchmarks.sides import Stopwatch, given_work

TASKS = {
    "mpe/simple_spread_v4": VmasTask.SIMPLE_SPREAD,
    "mpe/simple_speaker_listener_v4": VmasTask.SIMPLE_SPEAKER_LISTENER,
}
EPISODE_STEPS = 25


class Timed(Exception):
    """Ends the experiment."""


class Timing(Callback):
    def __init__(self, watch):
        super().__init__()
        self.watch, self.transitions = watch, 0

    def on_train_step(self, batch, group):
        self.transitions += batch[group].numel()

    def on_train_end(self, training_td, group):
        last_group = group == list(self.experiment.group_map)[-1]
        if last_group and self.watch.lap(self.experiment.total_frames, self.transitions):
            raise Timed


def algorithm_and_schedule(work):
    settings, frames = work.algorithm, work.envs * work.length
    if settings["name"] == "ppo":
        algorithm = replace(
            IppoConfig.get_from_yaml(),
            clip_epsilon=settings["clip"],
            entropy_coef=settings["entropy"],
            critic_coef=settings["value_weight"],
            lmbda=settings["gae_lambda"],
        )
        return algorithm, {
            "on_policy_n_envs_per_worker": work.envs,
            "on_policy_collected_frames_per_batch": frames,
            "on_policy_n_minibatch_iters": settings["epochs"],
            "on_policy_minibatch_size": frames // settings["minibatches"],
        }
    return {"dqn": IqlConfig, "sac": IsacConfig}[settings["name"]].get_from_yaml(), {
        "off_policy_n_envs_per_worker": work.envs,
        "off_policy_collected_frames_per_batch": frames,
        "off_policy_n_optimizer_steps": round(frames / settings["update_every"]),
        "off_policy_train_batch_size": settings["batch_size"],
        "off_policy_memory_size": settings["buffer"],
        "polyak_tau": settings["tau"],
    }


def main():
    work = given_work()
    torch.set_num_threads(work.threads)
    task = TASKS[work.env].get_from_yaml()
    task.config["max_steps"] = EPISODE_STEPS
    algorithm, schedule = algorithm_and_schedule(work)
    model = replace(
        MlpConfig.get_from_yaml(), num_cells=work.hidden, activation_class=torch.nn.ReLU
    )
    watch = Stopwatch(work.seconds)
    with tempfile.TemporaryDirectory() as scratch, suppress(Timed):
        config = replace(
            ExperimentConfig.get_from_yaml(),
            **schedule,
            lr=work.algorithm["lr"],
            gamma=work.algorithm["gamma"],
            clip_grad_val=work.algorithm["grad_clip"],
            share_policy_params=True,
            prefer_continuous_actions=work.algorithm["name"] == "sac",
            evaluation=False,
            render=False,
            loggers=[],
            create_json=False,
            save_folder=scratch,
        )
        Experiment(task, algorithm, model, work.seed, config, callbacks=[Timing(watch)]).run()
    watch.report()


if __name__ == "__main__":
    main()
