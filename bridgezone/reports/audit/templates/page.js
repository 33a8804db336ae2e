// With more agents than this, the page shows one zone at a time.
const MOST_AGENTS = 8;
const state = { index: 0, node: null, timer: null };

function draw() {
  const step = state.steps[state.index], { agents, length } = state.header;
  const shown = agents.length > MOST_AGENTS
    ? step.zones.find((zone) => zone.includes(byId("focus").value)) ?? []
    : step.agents.filter((agent) => agent.alive).map((agent) => agent.name);
  byId("slider").value = state.index;
  show("step", `Step ${step.step} of 0–${length - 1}`);
  drawWorld(step);
  if (step.graph) drawGraph(step, shown);
  drawAgents(step, shown);
}

function go(index) {
  state.index = Math.max(0, Math.min(state.steps.length - 1, index));
  draw();
}

function focusOn(name) {
  byId("focus").value = name;
  draw();
}

function togglePlay() {
  const last = state.steps.length - 1;
  if (state.timer) {
    clearInterval(state.timer);
    state.timer = null;
  } else {
    if (state.index === last) go(0);
    state.timer = setInterval(() => (state.index === last ? togglePlay() : go(state.index + 1)), last > 100 ? 80 : 400);
  }
  show("play", state.timer ? "Pause" : "Play");
}

function drawFacts({ header, steps }) {
  const [first, last] = [steps[0].step, steps.at(-1).step], shares = header.share !== "none";
  document.title = `${header.run}: seed ${header.seed}, episode ${header.episode}`;
  show("title", document.title);
  const facts = [
    ["env", header.env],
    ["algorithm", header.algorithm],
    ["shares", header.share],
    ["radius", shares && String(header.radius ?? "unlimited")],
    ["revoked", header.revoked.join(", ")],
    ["return, averaged over agents", number(header.evaluation.return)],
    ["recorded", steps.length < header.length && `only steps ${first} to ${last}`],
  ];
  show("facts", facts.map(([name, value]) => value && html("span", {}, `${name} `, html("b", {}, value))));
}

function drawTimeline({ header, steps, via }) {
  const timeline = byId("timeline");
  if (header.share === "none") return timeline.remove();
  const changes = steps.map((step) => mean(step.agents.map(change))), most = Math.max(...changes);
  timeline.setAttribute("viewBox", `0 0 ${steps.length} 1`);
  show("timeline", changes.map((size, x) =>
    size && svg("rect", { x, y: 1 - size / most, width: steps.length > 200 ? 1 : 0.92, height: size / most })));
  timeline.onclick = (event) => go(Math.floor((steps.length * event.offsetX) / timeline.clientWidth));
  const count = changes.filter(Boolean).length;
  show("timeline-note", `How much the actions would change without ${via}. They do in ${count} of ${steps.length} steps.`);
}

function connectControls({ header, steps }, record) {
  const options = (names) => names.map((name) => html("option", { value: name }, name));
  const attention = steps[0].graph?.attention;
  byId("graph-card").hidden = byId("bridges-card").hidden = !attention;
  if (attention) {
    const roles = [...new Set(header.agents.map((agent) => agent.role))];
    show("reader", options(roles));
    show("layer", options(attention[roles[0]].map((_, layer) => String(layer + 1))));
    byId("reader").value = roles.at(-1);
  }
  show("focus", options([...state.slots.keys()]));
  byId("focus-label").hidden = header.agents.length <= MOST_AGENTS;
  for (const id of ["reader", "layer", "latent", "focus"]) byId(id).onchange = draw;
  byId("slider").max = steps.length - 1;
  byId("slider").oninput = (event) => go(Number(event.target.value));
  byId("back").onclick = () => go(state.index - 1);
  byId("forward").onclick = () => go(state.index + 1);
  byId("play").onclick = togglePlay;
  document.onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (move && !event.target.matches("#slider, select")) go(state.index + move);
  };
  byId("download").onclick = () => {
    const download = `${header.run}_seed${header.seed}_episode${header.episode}.jsonl`;
    html("a", { download, href: URL.createObjectURL(record) }).click();
  };
}

async function start() {
  const packed = Uint8Array.from(atob(byId("record").textContent), (letter) => letter.charCodeAt(0));
  const record = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  const [header, ...steps] = (await record.text()).trimEnd().split("\n").map((text) => JSON.parse(text));
  const names = header.agents.map((agent) => agent.name);
  Object.assign(state, {
    header,
    steps,
    slots: new Map(names.map((name, slot) => [name, slot])),
    nodesOf: new Map(names.map((name) => [name, []])),
    place: mapPlacing({ header, steps }),
    via: header.share === "graph" ? "bridges" : "the zone",
  });
  header.nodes.forEach((node, index) => state.nodesOf.get(node.agent).push(index));
  drawFacts(state);
  drawTimeline(state);
  connectControls(state, record);
  draw();
  document.body.dataset.ready = "";
}

start();
