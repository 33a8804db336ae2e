"""An agent's zone as a padded Dict of Boxes, and the way back to a `View`."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np
from gymnasium import spaces

from bridgezone.envs.observations import MASK
from bridgezone.envs.protocol import Role, View, Zones, role_slots
from bridgezone.envs.zones import ZoneFormer
from bridgezone.errors import InputError, suggestion


def dict_space(role: Role, masked: bool, former: ZoneFormer | None) -> spaces.Dict:
    """The observation space of a role's agents. With no `former`, nothing is shared."""

    def unbounded(*shape: int) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, shape, np.float32)

    entries: dict[str, spaces.Space] = {"own": role.observation_space}
    if masked:
        # Gymnasium samples with no other type of mask.
        entries[MASK] = spaces.Box(0, 1, (spaces.flatdim(role.action_space),), np.int8)
    if former is not None:
        entries["offset"] = unbounded(2)
        slots = role_slots(former.roles)
        mates = former.teams[:, None] == former.teams
        np.fill_diagonal(mates, False)
        for other in former.roles:
            most = mates[slots[role.name], slots[other.name]].sum(axis=1).max()
            if rows := min(int(most), former.size - 1):
                entries[f"{other.name}/observations"] = unbounded(rows, other.channels)
                entries[f"{other.name}/offsets"] = unbounded(rows, 2)
                entries[f"{other.name}/mask"] = spaces.Box(0, 1, (rows,), np.float32)
    return spaces.Dict(entries)


def unpack_agent(
    view: View, slots: Mapping[str, slice], role: str, slot: int, space: spaces.Dict
) -> dict[str, np.ndarray]:
    """What the agent in `slot` of the view's first copy observes."""
    entries = {key: np.zeros(part.shape or (), part.dtype) for key, part in space.spaces.items()}
    entries["own"][:] = view.observations[role][0, slot - slots[role].start]
    if MASK in entries:
        entries[MASK][:] = view.action_masks[role][0, slot - slots[role].start]
    if view.zones is None:
        return entries
    entries["offset"][:] = view.zones.offsets[0, slot]
    members = view.zones.members[0, slot].tolist()
    for name, span in slots.items():
        if others := [m for m in members if m != slot and span.start <= m < span.stop]:
            rows, chosen = slice(len(others)), np.array(others)
            seen = view.observations[name][0]
            entries[f"{name}/observations"][rows] = seen.take(chosen - span.start, 0)
            entries[f"{name}/offsets"][rows] = view.zones.offsets[0].take(chosen, 0)
            entries[f"{name}/mask"][rows] = 1
    return entries


def pack_view(observations: Mapping[str, np.ndarray], roles: Sequence[Role], role: str) -> View:
    """B Dict observations of agents of `role`, stacked, as B small envs.

    The observer is slot 0 of its role, and the only agent that acts, if its mask lets it. Each role
    has as many slots as the arrays have rows for it, perhaps none, whatever `roles` says. `members`
    is as wide as there are slots. Its order and the offsets equal those of the env that was
    observed.
    """
    names = [each.name for each in roles]
    for name in {role} | {key.rpartition("/")[0] for key in observations if "/" in key}:
        if name not in names:
            raise InputError(f"There is no role {name!r}. {suggestion(name, names)}")
    own = np.asarray(observations["own"], np.float32)
    batch = len(own)
    seen, present, offsets = {}, [], []
    for each in roles:
        values, places, mask = (
            np.asarray(observations.get(f"{each.name}/{key}", np.empty((batch, 0, *tail))), "f4")
            for key, tail in (("observations", [each.channels]), ("offsets", [2]), ("mask", []))
        )
        if each.name == role:
            offset = np.asarray(observations.get("offset", np.zeros((batch, 2))), np.float32)
            values = np.concatenate([own[:, None], values], axis=1)
            places = np.concatenate([offset[:, None], places], axis=1)
            mask = np.concatenate([np.ones((batch, 1)), mask], axis=1)
        seen[each.name] = values
        present.append(mask > 0)
        offsets.append(places)

    index = names.index(role)
    observer = [0, *accumulate(mask.shape[1] for mask in present)][index]
    alive = np.concatenate(present, axis=1)
    view = View(seen, alive, np.zeros_like(alive))
    view.acting[:, observer] = True
    if MASK in observations:
        masks = np.ones((*present[index].shape, observations[MASK].shape[-1]), bool)
        masks[:, 0] = observations[MASK] > 0
        view.action_masks[role] = masks
        view.acting[:, observer] = masks[:, 0].any(-1)
    if "offset" in observations:
        rank = _observer_rank(offsets[index], seen[role], present[index])
        view.zones = Zones(_members(alive, observer, rank), np.concatenate(offsets, axis=1))
    return view


def _observer_rank(offsets: np.ndarray, values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """[B]: how many of its role come before row 0, by offset and then by observation."""
    keys = np.concatenate([offsets, values], axis=2)
    decisive = (keys != keys[:, :1]).argmax(axis=2)[..., None]
    before = np.take_along_axis(keys < keys[:, :1], decisive, axis=2)[..., 0]
    return (before & present).sum(axis=1)


def _members(alive: np.ndarray, observer: int, rank: np.ndarray) -> np.ndarray:
    batch, agents = alive.shape
    # The other slots are in order already. The observer goes after `rank` of its role.
    places = np.tile(np.arange(agents, dtype=float), (batch, 1))
    places[:, observer] += rank + 0.5
    order = np.where(alive, places, np.inf).argsort(axis=1)
    zone = np.where(np.take_along_axis(alive, order, axis=1), order, -1)
    alone = np.full((agents, agents), -1)
    alone[:, 0] = np.arange(agents)
    return np.where(alive[..., None], zone[:, None], alone).astype(np.int16)
