"""Presets, files and overrides in, a checked experiment out, and back again."""

from functools import reduce
from pkgutil import resolve_name
from typing import Any, get_args

from bridgezone.algorithms.config import AlgorithmSettings
from bridgezone.envs.ids import USV_AUV
from bridgezone.errors import suggestion
from bridgezone.platform.config import Experiment
from bridgezone.platform.entries import Entry, merge
from bridgezone.platform.layers import Overrides, Source, preset_files, read_layers
from bridgezone.platform.schema import alternatives, members, unused_keys
from bridgezone.platform.validation import Model, check_names, drop_unused, validate
from bridgezone.platform.yaml_text import format_yaml
from bridgezone.settings import Settings

_KWARGS = ("env", "kwargs")
_USV_AUV_CONFIG = "bridgezone.envs.usv_auv.config:UsvAuvConfig"
_KWARGS_MODELS = dict.fromkeys([USV_AUV, USV_AUV.removesuffix("_v0")], _USV_AUV_CONFIG)


def load_experiment(source: Source, overrides: Overrides = ()) -> Experiment:
    """Reads and checks an experiment. Any fault is an `InputError` that says where it is.

    Args:
        source: A preset's name, a .yaml, .yml or .json file, or a mapping.
        overrides: Texts such as `algorithm.lr=1e-4`, or a mapping with dotted or nested keys.
    """
    layers = read_layers(source, overrides, preset_files())
    for layer in layers:
        if entry := layer.find(("sweep",)):
            raise entry.error("this declares a sweep. Run it with `bridgezone sweep`.")
    return experiment_of(layers)


def experiment_of(layers: list[Entry]) -> Experiment:
    """From ranked layers, lowest first, which this changes."""
    root = Entry({}, "")
    for layer in layers:
        check_names(Experiment, layer)
        if _env(root) and _env(layer) not in (None, _env(root)):
            for name in ("kwargs", "wrappers", "roles", "metrics", "image_size", "files"):
                root.remove(("env", name))
        if kwargs_model := _kwargs_model(_env(layer) or _env(root)):
            check_names(kwargs_model, layer, _KWARGS)
        root = merge(root, layer)
    _choose_family(root)
    if kwargs_model:
        validate(kwargs_model, root, _KWARGS)
    return validate(Experiment, root)


def load_settings(model: type[Model], source: Source | None, overrides: Overrides = ()) -> Model:
    """As `load_experiment`, for any config model. With no source, overrides change its defaults."""
    layers = read_layers({} if source is None else source, overrides, presets={})
    for layer in layers:
        check_names(model, layer)
    return validate(model, reduce(merge, layers))


def experiment_dict(experiment: Settings) -> dict[str, Any]:
    """Every setting that has an effect, as JSON-safe data that loads to an equal experiment."""
    data = _plain(experiment)
    for key, _ in unused_keys(experiment):
        section = reduce(lambda part, name: members(part).get(name), key[:-1], data)
        if section:
            section.pop(key[-1], None)
    return data


def dump_experiment(experiment: Experiment) -> str:
    """`experiment_dict` as YAML."""
    return format_yaml(experiment_dict(experiment))


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Settings | dict):
        items = {name: _plain(member) for name, member in members(value).items()}
        # An algorithm's name is declared after the fields that it inherits, but reads best first.
        return {"name": None} | items if isinstance(value, Settings) and "name" in items else items
    return value


def _env(layer: Entry) -> str | None:
    """The env that a layer names, the same for each spelling of a built-in id."""
    entry = layer.find(("env", "id"))
    return _KWARGS_MODELS.get(str(entry.value), str(entry.value)) if entry else None


def _kwargs_model(env: str | None) -> type[Settings] | None:
    return resolve_name(env) if env and env in _KWARGS_MODELS.values() else None


def _choose_family(root: Entry) -> None:
    """Settles `algorithm.name`, and the keys that belong to other families."""
    section = root.find(("algorithm",))
    if not section or not isinstance(section.value, dict):
        return
    families = {
        name: family
        for family in alternatives(AlgorithmSettings)
        for name in get_args(family.model_fields["name"].annotation)
    }
    default = Entry(Experiment.model_fields["algorithm"].default.name, "the default", layer=-1)
    chosen = section.value.setdefault("name", default)
    name = str(chosen.plain())
    if name not in families:
        raise chosen.error(f"algorithm.name cannot be {name}. {suggestion(name.lower(), families)}")
    for key in [key for key in section.value if key not in families[name].model_fields]:
        drop_unused(root, ("algorithm", key), ("algorithm", "name"), name)
