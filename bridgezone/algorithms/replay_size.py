"""How many frames a replay buffer keeps. It is known without torch."""


def frames_kept(steps: int, rollout_length: int) -> int:
    """A rollout also stores the frame that it stops in, and each episode its last one.

    With episodes under 10 steps the frames run out first, and fewer steps are kept.
    """
    return round(steps * (1.1 + 1 / rollout_length))
