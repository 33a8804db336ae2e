"""Rewrites the reference in docs/configuration.md: `python -m bridgezone.platform.reference`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.graphs.networks.config import GraphFileConfig, NetworkConfig
from bridgezone.platform.config import Experiment
from bridgezone.platform.entries import Key, dotted
from bridgezone.platform.schema import alternatives, is_model, sections
from bridgezone.platform.sweeps.config import SweepConfig
from bridgezone.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "configuration.md"
MARKER = "<!-- The rest is written by `python -m bridgezone.platform.reference`. -->"

_PARTS: list[tuple[str, type[Settings], Key]] = [
    ("Experiment settings", Experiment, ()),
    ("Sweep settings", SweepConfig, ("sweep",)),
    ("USV/AUV settings", UsvAuvConfig, ("env", "kwargs")),
    ("`bridgezone network` settings", NetworkConfig, ()),
    ("`bridgezone network FILE.graphml` settings", GraphFileConfig, ()),
]
_NAMES = {int: "integer", float: "number", str: "text", bool: "true or false", type(None): "`null`"}
_BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def page() -> str:
    """The page's hand-written head, and the reference for today's models."""
    head = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    blocks = [block for part in _PARTS for block in _blocks(*part)]
    return "\n\n".join([head + MARKER, *blocks]) + "\n"


def _blocks(title: str, root: type[Settings], at: Key) -> Iterator[str]:
    yield f"## {title}"
    found = list(sections(root, at))
    for key, model in found:
        if key != at:
            is_family = sum(other == key for other, _ in found) > 1
            names = get_args(model.model_fields["name"].annotation) if is_family else ()
            yield f"### `{dotted(key)}`" + (f" for {', '.join(names)}" if names else "")
        yield " ".join((inspect.getdoc(model) or "").split())
        rows = [
            _row((*key, name), field)
            for name, field in sorted(model.model_fields.items(), key=lambda at: at[0] != "name")
            if not all(map(is_model, alternatives(field.annotation)))
        ]
        yield "\n".join(["| Key | Values | Default | Meaning |", "|---|---|---|---|", *rows])


def _row(key: Key, field: FieldInfo) -> str:
    cells = [
        f"`{dotted(key)}`",
        _values(field.annotation, field.metadata),
        "required" if field.is_required() else f"`{_default(field)}`",
        " ".join((field.description or "").split()),
    ]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _default(field: FieldInfo) -> str:
    value = field.get_default(call_default_factory=True)
    return json.dumps(value, default=lambda model: model.model_dump(exclude_none=True))


def _values(annotation: Any, constraints: list[Any]) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _values(
            arguments[0], [*constraints, *FieldInfo.from_annotation(annotation).metadata]
        )
    if len(alternatives(annotation)) > 1:
        return ", or ".join(_values(member, constraints) for member in arguments)
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in arguments)
    if origin is list:
        return f"list of {_values(arguments[0], [])}"
    if origin is tuple:
        return f"[{'; '.join(_values(member, []) for member in arguments if member != ...)}]"
    if origin is dict:
        return "mapping"
    bounds = [
        f" {sign} {getattr(constraint, name):,.10g}"
        for name, sign in _BOUNDS.items()
        for constraint in constraints
        if hasattr(constraint, name) and annotation in (int, float)
    ]
    return _NAMES.get(annotation, "section") + " and".join(bounds)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
