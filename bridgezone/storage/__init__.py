"""Every format on disk: the run folder, checkpoints and caches."""
