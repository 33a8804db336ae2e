"""A way of sharing: each member sends four learned numbers, and an agent keeps the loudest of each.

bridgezone train speaker_listener_muted zone.share=examples/own_sharing.py:Loudest
"""

from bridgezone.models.every_agent import EveryAgent
from bridgezone.models.sharing import Branch


class Loudest(Branch):
    width = 4

    def __init__(self, role, blueprint):
        super().__init__(role, blueprint)
        self.speak = EveryAgent(blueprint, self.width)
        self.message_bytes = dict.fromkeys(blueprint.role_names, 4 * self.width)

    def forward(self, inputs):
        """[steps, the role's agents, width]."""
        sent = self.speak(inputs).flatten(0, 1)  # [steps × agents, width]
        # Reading only the pairs that `messages` lists keeps everything inside the zone.
        messages = inputs.messages(self.role)
        heard = sent.new_zeros(inputs.steps * inputs.counts[self.role], self.width)
        receivers = messages.receivers[:, None].expand(-1, self.width)
        heard = heard.scatter_reduce(
            0, receivers, sent[messages.senders], "amax", include_self=False
        )
        return heard.unflatten(0, (inputs.steps, inputs.counts[self.role]))
