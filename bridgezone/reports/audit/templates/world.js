const MAP_SIDE = 310, TRAIL = 60, MOST_MAP_LABELS = 8;

// One scale for the whole episode, or null if the env gives no positions.
function mapPlacing({ header, steps }) {
  const points = header.area
    ? [[0, 0], header.area]
    : steps.flatMap((step) => [...step.agents, ...(step.scenery ?? [])].map((each) => each.position));
  const known = points.filter(Boolean);
  return known.length ? fitting(known, [MAP_SIDE / 2, MAP_SIDE / 2], MAP_SIDE - (header.area ? 36 : 72)) : null;
}

// Andrew's monotone chain.
function hull(points) {
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const turn = (o, a, b) => (a[0] - o[0]) * (b[1] - o[1]) - (a[1] - o[1]) * (b[0] - o[0]);
  return [sorted, [...sorted].reverse()].flatMap((half) => {
    const chain = [];
    for (const point of half) {
      while (chain.length > 1 && turn(chain.at(-2), chain.at(-1), point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain;
  });
}

function drawMap(step) {
  const { place, header, slots } = state;
  const placed = (names) =>
    names.map((name) => step.agents[slots.get(name)].position).filter(Boolean).map(place);
  const label = ([x, y], text, attributes) =>
    svg("text", { x, y, "text-anchor": "middle", ...attributes }, shortened(text, 16));
  const zones = step.zones.filter((zone) => zone.length > 1).map((zone) =>
    svg("polygon", {
      class: "area", points: hull(placed(zone)).join(" "), fill: BRIDGE, stroke: BRIDGE,
      opacity: 0.1, "stroke-width": 30, "stroke-linejoin": "round",
    }));
  const scenery = (step.scenery ?? []).map((thing) => {
    const [cx, cy] = place(thing.position), r = Math.max(4, thing.radius * place.scale);
    if (thing.target_of) {
      const faint = { stroke: colourOf(thing.target_of), fill: "none", "stroke-dasharray": "2 3" };
      return [svg("circle", { cx, cy, r, ...faint }), placed([thing.target_of]).map((at) => line(at, [cx, cy], faint))];
    }
    return [
      svg("circle", { cx, cy, r, fill: thing.colour, opacity: 0.6 }, svg("title", {}, thing.name)),
      step.scenery.length <= MOST_MAP_LABELS && label([cx, cy + r + 11], thing.name, { class: "faint" }),
    ];
  });
  const bridges = (step.graph?.bridges ?? []).map((bridge) => {
    const ends = placed(bridge.agents);
    return ends.map((end) => line(end, centre(ends), { stroke: BRIDGE, "stroke-width": 1.5 }));
  });
  const recent = state.steps.slice(Math.max(0, state.index - TRAIL), state.index + 1);
  const agents = step.agents.map(({ name, position }, slot) => {
    if (!position) return [];
    const [cx, cy] = place(position), colour = colourOf(name);
    const trail = recent.map((past) => past.agents[slot].position).filter(Boolean).map(place);
    const marker = { class: "marker", cx, cy, r: 6.5, fill: colour, stroke: "white", "stroke-width": 1.5 };
    return [
      svg("polyline", { points: trail.join(" "), fill: "none", stroke: colour, "stroke-width": 2, opacity: 0.4 }),
      svg("circle", { ...marker, onclick: () => focusOn(name) }, svg("title", {}, name)),
      step.agents.length <= MOST_MAP_LABELS && label([cx, cy - 11], name, {}),
    ];
  });
  const [x, y] = header.area ? place([0, header.area[1]]) : [];
  const [width, height] = (header.area ?? []).map((side) => side * place.scale);
  const border = header.area && svg("rect", { x, y, width, height, fill: "white", stroke: "#cbd2dc" });
  return svg("svg", { viewBox: `0 0 ${MAP_SIDE} ${MAP_SIDE}` }, border, zones, scenery, bridges, agents);
}

function drawWorld(step) {
  const neither = !state.place && !step.picture;
  show("world",
    step.picture && html("img", { src: step.picture, alt: "The env's own picture" }),
    state.place && drawMap(step),
    neither && html("p", { class: "faint" }, "This env gives neither pictures nor positions."));
  const shared = step.zones.filter((zone) => zone.length > 1);
  const alone = step.zones.filter((zone) => zone.length === 1).flat();
  const row = (title, names) =>
    html("div", { class: "zone" }, html("span", { class: "faint" }, `${title} `), names.map((name) => chip(name)));
  show("zones", shared.map((zone, index) => row(`Zone ${index + 1}`, zone)), alone.length && row("Alone", alone));
}
