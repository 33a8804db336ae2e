"""Batched twins of three mpe2 envs, and what we know about mpe2's own."""
