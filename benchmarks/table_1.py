"""Table 1 of "Bridging Heterogeneous Agents": the autoencoder's loss under five graph builders.

    python benchmarks/table_1.py [--seeds N]

The data, the encoder's size and the figure follow that table's convention, which
docs/autoencoder.md gives. The model and its training are the ones that every run uses.
"""

import argparse

import numpy as np
from scipy.stats import bootstrap

from bridgezone.envs.mpe.speaker_listener import SpeakerListener
from bridgezone.envs.random_actions import random_actions
from bridgezone.graphs.config import ProximityConfig
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.formats import NUMBERS
from bridgezone.models.pretraining import train
from bridgezone.models.vectorizers import Vectorizer

STEPS, TEST_EPISODES = 512, 8
WEIGHTS = {"kl": 0.13, "mae": 0.97, "edge_length": 1.28e-4}
PAPER = {"knn_gabriel": 0.049, "gabriel": 0.064, "delaunay": 0.062, "knn": 0.080, "complete": 0.086}
COLUMNS = {
    "Figure": ".4f",
    "KL": ".4f",
    "MAE": ".4f",
    "Edge length": ".1f",
    "Held-out KL": ".4f",
    "Held-out MAE": ".4f",
    "Spread of positions": ".2f",
}


def episodes(count, generator):
    """[count, 2 × STEPS, 12]: an agent type, 8 velocity and landmark values, and 3 of message.

    Each step gives a sample whose message is −1, and one whose other 8 values are.
    """
    env = SpeakerListener(count, max_cycles=STEPS)
    view, seen = env.reset(generator.integers(2**31, size=count).tolist()), []
    for _ in range(STEPS):
        seen.append(view.observations["listener"])
        view = env.step(random_actions(env.roles, view, generator)).view
    listener = np.insert(np.concatenate(seen, 1), 0, 1, axis=2)
    speaker = listener.copy()
    listener[..., 9:] = -1
    speaker[..., 0], speaker[..., 1:9] = 0, -1
    return np.concatenate([listener, speaker], 1)


def measure(builder, seed):
    """One row of COLUMNS. A seed gives every builder the same data and the same first weights."""
    generator = np.random.default_rng(seed)
    training, *others = episodes(1 + TEST_EPISODES, generator)
    config = AutoencoderConfig(graph=ProximityConfig(builder=builder), hidden=128, batch_size=64)
    sets = [{"agent": {NUMBERS: samples}} for samples in (training, np.concatenate(others)[::8])]
    report = train(config, Vectorizer(), *sets, generator).report
    last, tested = report["epochs"][-1]["training"], report["held_out"]
    figure = sum(weight * last[term] for term, weight in WEIGHTS.items())
    spread = np.mean(report["latent_spread"][:2])
    return figure, *(last[term] for term in WEIGHTS), tested["kl"], tested["mae"], spread


def interval(differences):
    bounds = bootstrap((differences,), np.mean, rng=0, method="percentile").confidence_interval
    return f"{differences.mean():+.4f} ({bounds.low:+.4f} to {bounds.high:+.4f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    if len(seeds) < 2:
        parser.error("a spread needs two seeds or more")
    print(f"| Builder | Paper | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 2)}|")
    results = {}
    for builder, paper in PAPER.items():
        results[builder] = rows = np.array([measure(builder, seed) for seed in seeds])
        cells = zip(rows.mean(0), rows.std(0, ddof=1), COLUMNS.values(), strict=True)
        text = " | ".join(f"{mean:{form}} ± {spread:{form}}" for mean, spread, form in cells)
        print(f"| `{builder}` | {paper:.3f} | {text} |", flush=True)

    print("\nEach builder less Algorithm 1, paired by seed, with 95% bootstrap intervals:\n")
    print("| Builder | Figure | Without its edge term | Held-out MAE |\n|---|---|---|---|")
    ours = results.pop("knn_gabriel")
    for builder, rows in results.items():
        figure, _, _, length, _, held_out, _ = (rows - ours).T
        columns = figure, figure - WEIGHTS["edge_length"] * length, held_out
        print(f"| `{builder}` | {' | '.join(map(interval, columns))} |")


if __name__ == "__main__":
    main()
