const CELL = 440, ROW = 23, RING = 62;

// Each agent has a cell. Its nodes form a ring, in order, with their names to either side.
function layOut(graph, agents) {
  const places = new Map(), cells = [], columns = Math.min(2, agents.length);
  const perSide = Math.ceil(Math.max(6, ...agents.map((name) => state.nodesOf.get(name).length)) / 2);
  const span = Math.max(perSide * ROW, agents.length > 2 ? 0 : 290), height = span + 58;
  agents.forEach((name, index) => {
    const last = index === agents.length - 1 && index % columns === 0;
    const x = last ? (columns * CELL) / 2 : ((index % columns) + 0.5) * CELL;
    const top = Math.floor(index / columns) * height, y = top + 12 + height / 2;
    const nodes = state.nodesOf.get(name), left = Math.ceil(nodes.length / 2);
    const latent = fitting(nodes.map((node) => graph.points[node]), [x, y], 2 * RING - 16);
    const pitch = Math.min(4 * ROW, span / left);
    cells.push({ name, x, top });
    nodes.forEach((node, order) => {
      const side = order < left ? -1 : 1, count = side < 0 ? left : nodes.length - left;
      const down = (side < 0 ? order : order - left) - (count - 1) / 2;
      const ring = [x + side * RING * Math.sqrt(1 - (down / (count / 2)) ** 2), y + down * pitch];
      const anchor = byId("latent").checked ? [x + side * RING, ring[1]] : ring;
      places.set(node, { side, anchor, at: byId("latent").checked ? latent(graph.points[node]) : ring });
    });
  });
  return { places, cells, height, size: [Math.max(1, columns) * CELL, Math.ceil(agents.length / 2) * height] };
}

function weightsOf(graph) {
  return graph.attention[byId("reader").value][byId("layer").selectedIndex];
}

// The share of a node's attention that goes to these nodes.
function attentionTo(graph, node, sources) {
  const weights = weightsOf(graph);
  return graph.edges.reduce(
    (sum, [from, to], edge) => sum + (to === node && from !== node && sources.includes(from) ? weights[edge] : 0), 0);
}

function drawEdges(graph, places) {
  const weights = weightsOf(graph), { nodes } = state.header, chosen = state.node;
  const lines = [], labels = [];
  graph.edges.forEach(([from, to], edge) => {
    if (!places.has(to)) return;
    const [start, end] = [places.get(from).at, places.get(to).at], weight = weights[edge];
    const own = nodes[from].agent === nodes[to].agent, middle = centre([start, end]);
    const faded = places.has(chosen) && to !== chosen;
    // Each half of a line shows what the node at that end takes from the other.
    if (from !== to) {
      lines.push(line(to === chosen ? start : middle, end, {
        class: own ? "edge" : "edge bridging", stroke: own ? colourOf(nodes[to].agent) : BRIDGE,
        "stroke-width": (own ? 0.7 : 1.5) + 6 * weight, opacity: faded ? 0.08 : own ? 0.45 : 0.8,
      }, svg("title", {}, `${nodes[to].name} attends to ${nodes[from].name}: ${number(weight)}`)));
    }
    if (to === chosen) {
      const [x, y] = from === to ? [end[0], end[1] - 13] : centre([start, middle]);
      labels.push(svg("text", { class: "weight", x, y: y + 4, "text-anchor": "middle" }, number(weight)));
    }
  });
  return [lines, labels];
}

function drawNodes(graph, places) {
  const bridged = new Set(graph.bridges.flatMap((bridge) => bridge.nodes));
  return [...places].map(([node, { side, anchor, at }]) => {
    const { agent, name } = state.header.nodes[node], value = numberList(graph.values[node].slice(0, 1));
    const ring = bridged.has(node) ? { r: 7, stroke: BRIDGE, "stroke-width": 3 } : { r: 5.5, stroke: "white" };
    const onclick = () => { state.node = state.node === node ? null : node; draw(); };
    const single = graph.values[node].length === 1;
    return svg("g", { class: "node", onclick },
      svg("title", {}, `${agent}: ${name}`),
      anchor !== at && line(anchor, at, { stroke: "#cbd2dc", "stroke-dasharray": "1 3" }),
      svg("circle", { cx: at[0], cy: at[1], fill: colourOf(agent), ...ring }),
      svg("text", { x: anchor[0] + side * 12, y: anchor[1] + 4, "text-anchor": side < 0 ? "end" : "start" },
        shortened(name, single ? 18 : 22), single && svg("tspan", { class: "faint" }, ` ${value}`)));
  });
}

function drawGraph(step, agents) {
  const { graph } = step, { nodes } = state.header;
  const { places, cells, height, size } = layOut(graph, agents);
  const frames = cells.map(({ name, x, top }) => [
    svg("rect", { x: x - CELL / 2 + 5, y: top + 8, width: CELL - 10, height: height - 10, rx: 10, fill: colourOf(name), opacity: 0.05 }),
    svg("text", { class: "name", x: x - CELL / 2 + 17, y: top + 29, style: `fill: ${colourOf(name)}` }, shortened(name, 44)),
  ]);
  const [lines, labels] = drawEdges(graph, places);
  byId("graph").setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  byId("graph").style.maxHeight = `${1.35 * size[1]}px`;
  show("graph", frames, lines, drawNodes(graph, places), labels);
  show("graph-note",
    "Each end of a line is as thick as that node's attention to the other. ",
    html("span", { class: "differs" }, "Bridges"), " join agents. Click a node for its weights.");

  const member = (node, bridge) => html("div", {},
    chip(nodes[node].agent, ": ", nodes[node].name),
    html("span", { class: "faint" }, `${Math.round(100 * attentionTo(graph, node, bridge.nodes))}%`));
  const bridges = graph.bridges.filter((bridge) => places.has(bridge.nodes[0]));
  show("bridges",
    bridges.map((bridge) => html("div", { class: "bridge" }, bridge.nodes.map((node) => member(node, bridge)))),
    html("small", {}, bridges.length ? "% is the node's attention that crosses." : "None in this step."));
}
