"""The options that the twins share with mpe2. Any other option runs on mpe2 itself."""

from pydantic import ConfigDict, Field

from bridgezone.settings import Fraction, Settings


class SpeakerListenerConfig(Settings):
    # mpe2 converts nothing, so a converted value could mean another task there.
    model_config = ConfigDict(strict=True)

    max_cycles: int = Field(25, ge=1)
    """Steps in an episode."""
    continuous_actions: bool = False
    """Actions are strengths from 0 to 1, not choices."""


class ReferenceConfig(SpeakerListenerConfig):
    local_ratio: Fraction = 0.5
    """The weight of an agent's own reward. The team's has the rest."""


class SpreadConfig(ReferenceConfig):
    N: int = Field(3, ge=1, le=1000)
    """Agents, and landmarks."""
