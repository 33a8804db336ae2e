"""Callbacks that record and show a run as it trains."""
