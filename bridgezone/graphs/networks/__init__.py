"""Random role networks: the capped block model, and what can be measured on its draws."""
