"""A whole `bridgezone.train`, timed from the wall times in its TensorBoard events."""

import tempfile

import bridgezone
from benchmarks.sides import given_work, report


def main():
    work = given_work()
    # As for the peers, no evaluation or checkpoint falls within the time.
    overrides = [*work.overrides, f"evaluate_every={work.steps}", f"checkpoint_every={work.steps}"]
    with tempfile.TemporaryDirectory() as out:
        run = bridgezone.train(
            work.preset, seeds=[work.seed], overrides=overrides, out=out, quiet=True
        )
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

        events = EventAccumulator(str(run.seed(work.seed).path)).Reload()
        entry = run.seeds[work.seed]
    # The last report comes after an evaluation.
    first, *_, last, _ = (
        event
        for event in events.Scalars("speed/steps_per_second")
        if event.step > work.algorithm.get("warmup", 0)
    )
    speed = (last.step - first.step) / (last.wall_time - first.wall_time)
    note = f"return {entry['evaluation']['return']:.1f}"
    report(speed, transitions_per_step(work), first.wall_time, note)


def transitions_per_step(work):
    settings = work.algorithm
    if settings["name"] == "ppo":
        return work.agents * settings["epochs"]
    return work.agents * settings["batch_size"] / settings["update_every"]


if __name__ == "__main__":
    main()
