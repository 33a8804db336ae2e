"""Muted speaker-listener with the goal as a sentence and as a picture, for docs/autoencoder.md.

    python benchmarks/formats.py [STUDY ...] [--seeds N] [--out DIR]

Each study is one run folder in DIR. One that is there already is resumed.
"""

import argparse
import statistics
from pathlib import Path

import bridgezone

HELD_OUT = {"env.wrappers": ["mute", {"goal_as_text": {"held_out": True}}]}

# Each is a preset and its overrides.
STUDIES = {
    "text": ("speaker_listener_text", []),
    "picture": ("speaker_listener_picture", []),
    "text_gpt2": (
        "speaker_listener_text",
        ["model.text_model=openai-community/gpt2", "gae.text_nodes=16"],
    ),
}


def print_row(name, entries):
    returns = [entry["evaluation"]["return"] for entry in entries.values()]
    each = ", ".join(f"{value:.2f}" for value in returns)
    print(f"| {name} | {statistics.fmean(returns):.2f} | {each} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/formats"))
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(STUDIES):
        parser.error(f"unknown studies: {', '.join(sorted(unknown))}")
    print("| Study | Mean return | By seed |\n|---|---|---|")
    for name in arguments.studies or STUDIES:
        (preset, overrides), out = STUDIES[name], arguments.out / name
        if out.exists():
            run = bridgezone.resume(out, quiet=True)
        else:
            run = bridgezone.train(
                preset, seeds=arguments.seeds, overrides=overrides, out=out, quiet=True
            )
        print_row(name, run.seeds)
        if preset == "speaker_listener_text":
            evaluated = bridgezone.evaluate(out, overrides=HELD_OUT)
            print_row(f"{name}, held-out wordings", evaluated["seeds"])


if __name__ == "__main__":
    main()
