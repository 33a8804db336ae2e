"""The learning runs in docs/results.md that are no sweep.

    python benchmarks/learning.py [STUDY ...] [--out DIR]

Each study is one run folder in DIR. One that is there already is resumed, so the script can be
stopped and started again. It prints a table row for each measure, with every seed's value.
"""

import argparse
import statistics
from pathlib import Path

import bridgezone

MISSION = ("return", "sdr", "arps", "localization_rmse", "collisions")
PILOT = ["algorithm.name=scripted", "algorithm.speed=1.85"]

# Each is a preset, its overrides and its number of seeds.
STUDIES = {
    "speaker_listener": ("speaker_listener", [], 5),
    "muted_graph": ("speaker_listener_muted", [], 5),
    "muted_none": ("speaker_listener_muted", ["zone.share=none"], 5),
    "muted_learned": ("speaker_listener_muted", ["zone.share=learned"], 5),
    "reference": ("reference", [], 2),
    "spread": ("spread", [], 2),
    "usv_auv_ddpg": ("usv_auv", ["algorithm.name=ddpg"], 5),
    "usv_auv_td3": ("usv_auv", ["algorithm.name=td3"], 2),
    "usv_auv_masac": ("usv_auv", ["algorithm.central_critic=true"], 2),
    "usv_auv_ppo": ("usv_auv", ["algorithm.name=ppo", "rollout.length=40"], 2),
    "bridged_graph": ("usv_auv_bridged", [], 5),
    "bridged_raw": ("usv_auv_bridged", ["zone.share=raw"], 5),
    "bridged_none": ("usv_auv_bridged", ["zone.share=none"], 5),
    "bridged_pilot": ("usv_auv_bridged", PILOT, 1),
    "bridged_untrained": (
        "usv_auv_bridged",
        ["zone.share=none", "steps=500", "algorithm.lr=1e-12"],
        2,
    ),
}


def run_study(name, out):
    preset, overrides, seeds = STUDIES[name]
    if (out / name).exists():
        return bridgezone.resume(out / name, quiet=True)
    return bridgezone.train(preset, seeds=seeds, overrides=overrides, out=out / name, quiet=True)


def print_rows(name, run):
    entries = list(run.seeds.values())
    measures = {
        measure: [entry["evaluation"][measure] for entry in entries]
        for measure in MISSION
        if measure in entries[0]["evaluation"]
    }
    if entries[0]["env_steps"]:
        measures["seconds"] = [entry["env_steps"] / entry["steps_per_second"] for entry in entries]
    for measure, values in measures.items():
        spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
        each = ", ".join(f"{value:.3f}" for value in values)
        print(
            f"| {name} | {measure} | {statistics.fmean(values):.3f}{spread} | {each} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--out", type=Path, default=Path("runs/learning"))
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(STUDIES):
        parser.error(f"unknown studies: {', '.join(sorted(unknown))}")
    for name in arguments.studies or STUDIES:
        print_rows(name, run_study(name, arguments.out))


if __name__ == "__main__":
    main()
