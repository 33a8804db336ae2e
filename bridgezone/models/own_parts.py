"""Builds the user's `model.body` and `zone.share`, and says what is wrong with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import torch
from torch import nn

from bridgezone.errors import InputError
from bridgezone.user_code import load

if TYPE_CHECKING:
    from bridgezone.models.blueprint import Blueprint


def own_body(path: str, inputs: int, widths: list[int]) -> nn.Module:
    make = load(path, "model.body")
    with _blaming(f"model.body: {path}({inputs}, {widths})"):
        body = make(inputs, widths)
    if not isinstance(body, nn.Module):
        raise InputError(f"model.body: {path} gave {type(body).__name__}, not a torch module.")
    with _blaming(f"model.body: {path}, given [2, {inputs}],"), torch.no_grad():
        shape = list(body.eval()(torch.zeros(2, inputs)).shape)
    if shape != [2, widths[-1]]:
        raise InputError(
            f"model.body: {path} turns [2, {inputs}] into {shape}, and must give "
            f"[2, {widths[-1]}], by the last of model.hidden."
        )
    return body.train()


def own_branch(base: type, role: str, blueprint: "Blueprint") -> Any:
    path = blueprint.zone.share
    make = load(path, "zone.share")
    if not (isinstance(make, type) and issubclass(make, base)):
        raise InputError(f"zone.share: {path} is no subclass of {base.__module__}.{base.__name__}.")
    with _blaming(f"zone.share: {path}(role, blueprint)"):
        branch = cast(Any, make)(role, blueprint)
    if not isinstance(getattr(branch, "width", None), int):
        raise InputError(f"zone.share: {path} must set `width`, the size of what it returns.")
    sizes = getattr(branch, "message_bytes", None)
    if not isinstance(sizes, dict) or not sizes.keys() >= set(blueprint.role_names):
        roles = ", ".join(blueprint.role_names)
        raise InputError(f"zone.share: {path} must set `message_bytes`, a dict with {roles}.")
    branch.register_forward_hook(_check_output)
    return branch


def _check_output(branch: Any, arguments: tuple[Any, ...], output: Any) -> None:
    wanted = [arguments[0].steps, arguments[0].counts[branch.role], branch.width]
    given = list(output.shape) if torch.is_tensor(output) else type(output).__name__
    if given != wanted:
        raise InputError(
            f"zone.share: {type(branch).__name__} returned {given}, and must return a tensor of "
            f"[steps, the role's agents, width], here {wanted}."
        )


@contextmanager
def _blaming(call: str) -> Iterator[None]:
    """RLlib would turn an AttributeError into a message about a deprecated API."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{call} failed: {type(error).__name__}: {error}") from error
