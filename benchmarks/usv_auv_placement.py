"""The scripted pilot's results at several speeds, and Figure 7b: the error by USV placement.

python benchmarks/usv_auv_placement.py [--episodes N]
"""

import argparse

import numpy as np

from bridgezone.envs.usv_auv import ScriptedPilot, UsvAuvEnv

SPEEDS = [1.2, 1.7, 1.85, 1.9, 2.2]
PLACEMENTS = {
    "Fixed at (0, 0)": {"usv_control": "fixed", "usv": {"launch": [(0, 0)]}},
    "Planned by log det": {"usv_control": "planned", "objective": "logdet"},
    "Fixed at (100, 100)": {"usv_control": "fixed"},
    "Following the centroid": {"usv_control": "learned"},
    "Planned by the sum of bounds": {"usv_control": "planned"},
}


def fly(episodes: int, speed: float, **kwargs: object) -> dict[str, np.ndarray]:
    """Each episode's metrics, on seeds from 0."""
    env = UsvAuvEnv(episodes, **kwargs)
    pilot = ScriptedPilot(env.config, speed)
    view = env.reset(range(episodes))
    for _ in range(env.config.max_cycles):
        outcome, _, view = env.step(pilot.act(view.observations))
    terms = [values for name, values in outcome.metrics.items() if name.startswith("reward_")]
    return {**outcome.metrics, "return": np.sum(terms, axis=0)}


def print_table(title: str, columns: list[str], rows: dict[str, dict[str, np.ndarray]]) -> None:
    print(f"\n| {title} | " + " | ".join(f"`{column}`" for column in columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    for label, metrics in rows.items():
        cells = [f"{metrics[key].mean():.2f} ± {metrics[key].std():.2f}" for key in columns]
        print(f"| {label} | " + " | ".join(cells) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=400)
    episodes = parser.parse_args().episodes
    print(f"Mean ± standard deviation of {episodes} episodes.")
    by_speed = {f"{speed} m/s": fly(episodes, speed, usv_control="planned") for speed in SPEEDS}
    print_table("Speed", ["sdr", "visits", "arps", "energy", "return"], by_speed)
    by_placement = {label: fly(episodes, 1.7, **kwargs) for label, kwargs in PLACEMENTS.items()}
    print_table("USV", ["localization_rmse", "sdr"], by_placement)
    centre = by_placement["Fixed at (100, 100)"]["localization_rmse"]
    print("\nEpisodes with a smaller error than the USV fixed at (100, 100) has in the same one:")
    for label, metrics in by_placement.items():
        print(f"  {label}: {(metrics['localization_rmse'] < centre).sum()}")


if __name__ == "__main__":
    main()
