"""Experiment configs, Ray start-up, Tune launch, policy loading and the command line."""
