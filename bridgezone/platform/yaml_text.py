"""YAML and JSON to entries, and plain data back to YAML.

Entries are built from the parser's events, so that an oversize file is refused part-way through.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from bridgezone.errors import InputError
from bridgezone.platform.entries import Builder, Entry

# Beyond YAML 1.2, since an env would take the text "no" or "None" as true.
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL", "None"]),
    **{form(word): True for word in ("true", "yes", "on") for form in (str, str.title, str.upper)},
    **{
        form(word): False for word in ("false", "no", "off") for form in (str, str.title, str.upper)
    },
}
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})([eE][-+]?[0-9]+)?")
_PASTED = {
    "```": "Remove the ``` lines.",
    "\xa0": "Replace the no-break spaces with ordinary ones.",
    "\t": "Indent with spaces, not tabs.",
}
_TAGS = [f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")]


def parse_yaml(content: bytes | str, place: Callable[[int], str]) -> Entry:
    """`place` words a line number for messages. An empty document has the value None."""
    try:
        return _Reader(YAML(typ="safe", pure=True).parse(content), place).document()
    except MarkedYAMLError as error:
        problem = " ".join(filter(None, [error.problem, error.context]))
        if error.context_mark and error.context_mark.line != error.problem_mark.line:
            problem += f" from line {error.context_mark.line + 1}"
        text = error.problem_mark.buffer or ""
        hint = next((f" {hint}" for mark, hint in _PASTED.items() if mark in text), "")
        where = place(error.problem_mark.line + 1)
        raise InputError(f"{where}: not valid YAML: {problem}.{hint}") from None
    except ReaderError as error:
        line = content[: error.position].count(b"\n") + 1 if isinstance(content, bytes) else 1
        raise InputError(f"{place(line)}: {error.reason}. Save it as UTF-8 text.") from None


def format_yaml(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 1 << 20
    yaml.dump(data, text)
    return text.getvalue()


def _unquoted(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(r"[-+]?\.(inf|nan)", text, re.IGNORECASE):
        return float(text.replace(".", ""))
    if re.fullmatch("0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}", text):
        return int(text, 0)
    if not (match := _NUMBER.fullmatch(text)):
        return text
    if len(text) < 100 and re.fullmatch(f"[-+]?{_DIGITS}", text):
        return int(text)
    number = float(text)
    return int(number) if match[1] and number.is_integer() and abs(number) < 2**53 else number


class _Reader:
    def __init__(self, stream: Iterator[Any], place: Callable[[int], str]) -> None:
        self._stream, self._place = stream, place
        self._builder = Builder()
        self._anchors: dict[str, Entry] = {}

    def document(self) -> Entry:
        root = Entry(None, self._place(1))
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                entry = self._read(next(self._stream), 0)
                if root.value is None:
                    root = entry
                elif entry.value is not None:
                    raise entry.error("a second YAML document. Remove the --- above it.")
        return root

    def _read(self, event: Any, depth: int) -> Entry:
        place = self._place(event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(f"{place}: *{event.anchor} names no finished anchor above it.")
            return self._builder.from_python(self._anchors[event.anchor].plain(), place, depth)
        if event.tag and event.tag not in _TAGS:
            raise InputError(f"{place}: the YAML tag {event.tag} is not supported.")
        value = self._scalar(event) if isinstance(event, events.ScalarEvent) else None
        entry = self._builder.entry(value, place, depth)
        if isinstance(event, events.SequenceStartEvent):
            entry.value = [self._read(item, depth + 1) for item in self._members()]
        elif isinstance(event, events.MappingStartEvent):
            entry.value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = entry
        return entry

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    @staticmethod
    def _scalar(event: Any) -> Any:
        if event.tag == _TAGS[0] or (event.style and not event.tag):
            # JSON escapes a character past U+FFFF as two halves.
            return event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _unquoted(event.value)

    def _mapping(self, depth: int) -> dict[Any, Entry]:
        own: dict[Any, Entry] = {}
        for event in self._members():
            key, entry = self._read(event, depth), self._read(next(self._stream), depth)
            if not isinstance(event, events.ScalarEvent):
                raise key.error("a key must be a name.")
            name = key.value if type(key.value) in (int, str) else event.value
            if name in own:
                raise key.error(f"{name} is a duplicate key. It is also at {own[name].place}.")
            if entry.value is None and not event.style and ":" in event.value:
                raise key.error(f"{name} needs a space after its colon.")
            if "\xa0" in event.value and not event.style:
                raise key.error(f"{name!r} is not a key. " + _PASTED["\xa0"])
            entry.place = key.place
            own[name] = entry
        if shared := own.pop("<<", None):
            for part in shared.value if isinstance(shared.value, list) else [shared]:
                if not isinstance(part.value, dict):
                    raise shared.error("<< takes a mapping or a list of mappings.")
                own = part.value | own
        return own


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> Any:
        style = None if _unquoted(text) == text and text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def sequence(self, items: list[Any]) -> Any:
        one_line = not any(isinstance(item, dict | list) for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=one_line)


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(list, _Representer.sequence)
