"""How this package's loops and formulas are compiled."""

from numba import njit
from numba.extending import register_jitable

kernel = njit(cache=True, error_model="numpy")
"""A compiled loop. Its inputs were checked, so divisions are not."""
formula = register_jitable(error_model="numpy")
"""Plain Python when Python calls it, and compiled into any kernel that does."""
