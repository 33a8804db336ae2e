"""A graph builder of your own: it chooses which of an observation's nodes are joined.

bridgezone train speaker_listener gae.graph.builder=examples/own_graph_builder.py:lune_graph
"""

import numpy as np


def lune_graph(points):
    """Joins two points unless a third is nearer to both than they are to each other.

    From [clouds, n, 2] to bool [clouds, n, n].
    """
    apart = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
    via_third = np.maximum(apart[:, :, None], apart[:, None]).min(-1)
    return apart <= via_third
