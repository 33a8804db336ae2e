"""How large a replay buffer will be, known without torch or a trained autoencoder."""

from collections.abc import Sequence

from bridgezone.envs.protocol import Role

STORED_BYTES = {"numbers": 4, "image": 1, "text": 0}


def frames_kept(steps: int, rollout_length: int) -> int:
    """A rollout also stores the frame that it stops in, and each episode its last one.

    With episodes under 10 steps the frames run out first, and fewer steps are kept.
    """
    return round(steps * (1.1 + 1 / rollout_length))


def replay_bytes(steps: int, rollout_length: int, roles: Sequence[Role]) -> int:
    """At least this many. Hypergraphs, text and the state are counted when the buffer is made."""
    frame = sum(
        len(role.agents) * part.size * STORED_BYTES[part.kind]
        for role in roles
        for part, _ in role.spans
    )
    # Two frame numbers, and for each agent a reward, two flags and an action.
    step = 2 * 8 + 4 * 4 * sum(len(role.agents) for role in roles)
    return frames_kept(steps, rollout_length) * frame + steps * step
