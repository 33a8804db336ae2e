"""Reads a GraphML file as a simple undirected graph with text attributes."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bridgezone.errors import InputError

MAX_BYTES = 32 * 1024**2
MAX_ELEMENTS = 500_000


@dataclass(frozen=True)
class GraphFile:
    nodes: dict[str, dict[str, str]]
    """Each node's attributes, by its id. Names are in lower case, and blank values are left out."""
    edges: set[tuple[int, int]]
    """Indices into `nodes`, the lower first."""
    notes: list[str]
    """What was changed to make the graph simple and undirected."""


def read_graphml(path: Path, max_nodes: int) -> GraphFile:
    try:
        return _simplify(_parse(path, max_nodes))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (expat.ExpatError, LookupError, ValueError) as error:  # The last two: its encoding.
        raise InputError(f"{path} is not valid XML: {error}.") from None


def _parse(path: Path, max_nodes: int) -> Element:
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise InputError(f"GraphML must be a file of at most {MAX_BYTES // 1024**2} MiB.")
    builder, elements, nodes = TreeBuilder(), 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements, nodes
        tag = tag.rpartition(":")[2]
        elements, nodes = elements + 1, nodes + (tag == "node")
        if nodes > max_nodes:
            raise InputError(f"more than {max_nodes:,} nodes.")
        if elements > MAX_ELEMENTS:
            raise InputError(f"more than {MAX_ELEMENTS:,} XML elements.")
        builder.start(tag, attributes)

    def refuse_declaration(*_: object) -> None:
        raise InputError("it declares XML entities or defaults, which can expand without limit.")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse_declaration
    parser.Parse(path.read_bytes(), True)
    return builder.close()


def _simplify(root: Element) -> GraphFile:
    if root.tag != "graphml":
        raise InputError(f"not GraphML: it starts with <{root.tag}>, not <graphml>.")
    if len(graphs := root.findall("graph")) != 1:
        raise InputError(f"it holds {len(graphs)} graphs, and must hold one.")
    [graph] = graphs
    if graph.find(".//hyperedge") is not None:
        raise InputError("it has hyperedges. Replace each with links between two nodes.")
    ends = [(edge.get("source"), edge.get("target")) for edge in graph.iter("edge")]
    linked = {end for pair in ends for end in pair}
    nodes = _read_nodes(root, linked)
    index: dict[str | None, int] = {name: number for number, name in enumerate(nodes)}
    if unknown := linked - index.keys():
        raise InputError(f"an edge ends at {min(unknown, key=str)!r}, which is no node's id.")
    pairs = [(index[source], index[target]) for source, target in ends if source != target]
    edges = {(min(pair), max(pair)) for pair in pairs}
    default = "true" if graph.get("edgedefault") == "directed" else "false"
    changes = {
        "Directed edges read as two-way links": sum(
            edge.get("directed", default) == "true" for edge in graph.iter("edge")
        ),
        "Repeated edges merged": len(pairs) - len(edges),
        "Self loops left out": len(ends) - len(pairs),
        "Group boxes left out": len(graph.findall(".//node")) - len(nodes),
    }
    return GraphFile(nodes, edges, [f"{what}: {n:,}." for what, n in changes.items() if n])


def _read_nodes(root: Element, linked: set[str | None]) -> dict[str, dict[str, str]]:
    keys = [key for key in root.findall("key") if key.get("for", "all") in ("node", "all")]
    names = {key.get("id"): key.get("attr.name", key.get("id", "")).strip().lower() for key in keys}
    defaults = {
        names[key.get("id")]: text for key in keys if (text := key.findtext("default", "").strip())
    }
    nodes: dict[str, dict[str, str]] = {}
    for node in root.iterfind("graph//node"):
        name = node.get("id")
        if name is None or name in nodes:
            raise InputError(f"each node needs an id of its own, and one has {name!r}.")
        if node.find("graph") is not None and name not in linked:
            continue
        # yEd keeps the label inside the node's drawing.
        values = {"label": node.findtext("data//NodeLabel", "").strip(), **defaults}
        for data in node.findall("data"):
            if text := (data.text or "").strip():
                values[names.get(data.get("key"), data.get("key", "").lower())] = text
        nodes[name] = {attribute: text for attribute, text in values.items() if text}
    return nodes
