"""What an AUV draws while it moves."""

import numpy as np

from bridgezone.envs.usv_auv.compiled import formula


@formula
def moving_power(speed: float, table: np.ndarray, rows: int) -> float:
    """Watts at a speed in m/s: from the table's first rows of (speed, power), or else the fit."""
    if rows == 0:
        efficiency = ((-0.081 * speed + 0.215) * speed - 0.01) * speed + 0.541
        return 21 * speed * speed * speed / efficiency + 15
    row = 1
    while row < rows - 1 and table[row, 0] < speed:
        row += 1
    share = (speed - table[row - 1, 0]) / (table[row, 0] - table[row - 1, 0])
    return table[row - 1, 1] + share * (table[row, 1] - table[row - 1, 1])
