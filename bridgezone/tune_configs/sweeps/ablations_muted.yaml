# Each arm changes one thing in `graph`, which has an unlimited radius, Gray codes and numeric values.
extends: speaker_listener_muted
description: "On the muted task: what is shared, how far, the channels' code, and GPT-2."
steps: 50_000
sweep:
  seeds: 3
  confirm: 0
  arms:
    graph: {}
    none: {zone.share: none}
    raw: {zone.share: raw}
    both: {zone.share: both}
    learned: {zone.share: learned}
    radius_0.5: {zone.radius: 0.5}
    radius_1: {zone.radius: 1}
    radius_2: {zone.radius: 2}
    # gae.code labels the autoencoder's input. The policy's own labels are Gray codes, or none.
    binary_code: {gae.code: binary}
    no_code: {gae.code: none, model.graph.codes: false}
    gpt2: {gae.vectorizer.name: language}
