"""Keeps Python's collector off the million objects that the libraries' imports make."""

import gc


def spare_old_objects() -> None:
    """Each full collection takes up to 0.2 s. Young garbage goes as soon as it did."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1_000)


def collect_all() -> None:
    """What survives is mostly imports, so later collections leave it out."""
    gc.collect()
    gc.freeze()
