"""Many configs, compared on the same seeds and episodes."""
