"""Puts the links that may form zones in order, a few at a time.

A link's row of `table` holds its length, a code of its ends' ranks, and their slots. `order` lists
rows.
"""

import numpy as np

from bridgezone.graphs.geometry import helper


@helper
def shorter(table: np.ndarray, a: int, b: int) -> bool:
    return table[a, 0] < table[b, 0] or (table[a, 0] == table[b, 0] and table[a, 1] < table[b, 1])


@helper
def sort_shortest(table: np.ndarray, order: np.ndarray, count: int, wanted: int) -> int:
    """Sort about `wanted` of the shortest links to the front of `order[:count]`. Says how many.

    Links with equal keys are never parted.
    """
    if count > 2 * wanted:
        bound = order[count - 1]
        for index in range(count - 1, -1, -wanted):
            if shorter(table, order[index], bound):
                bound = order[index]
        front = 0
        for index in range(count):
            if not shorter(table, bound, order[index]):
                order[front], order[index] = order[index], order[front]
                front += 1
        count = front
    # Shell sort, which compiles far faster than numpy's sorts.
    gap = count
    while gap > 1:
        gap = gap // 3 + 1
        for index in range(gap, count):
            link, place = order[index], index
            while place >= gap and shorter(table, link, order[place - gap]):
                order[place] = order[place - gap]
                place -= gap
            order[place] = link
    return count


@helper
def drop_useless(
    table: np.ndarray,
    order: np.ndarray,
    start: int,
    end: int,
    ranks: np.ndarray,
    zone: np.ndarray,
    sizes: np.ndarray,
    cap: int,
    homes: np.ndarray,
) -> int:
    """Move the links of `order[start:end]` that can still matter to the front. Says how many.

    `homes` is scratch, for the zone of each rank. Where one rank's agents are in several zones,
    their links tie, and one that passes the cap can still block the others.
    """
    for a in range(len(ranks)):
        homes[ranks[a]] = zone[a]
    for a in range(len(ranks)):
        if homes[ranks[a]] != zone[a]:
            homes[ranks[a]] = -1
    kept = 0
    for index in range(start, end):
        link = order[index]
        a, b = int(table[link, 2]), int(table[link, 3])
        fits = sizes[zone[a]] + sizes[zone[b]] <= cap
        order[kept] = link
        kept += (zone[a] != zone[b]) & (fits | (min(homes[ranks[a]], homes[ranks[b]]) < 0))
    return kept
