const MOST_ROWS = 64, MOST_ACTIONS = 10;

const table = (headings, rows) => html("table", {},
  html("tr", {}, headings.filter(Boolean).map((heading) => html("th", {}, heading))),
  rows.map((row) => html("tr", {}, row.filter(Boolean).map((cell) => html("td", {}, cell)))));

// How far the zone moves an action: 0 or 1 for a choice, else the largest change in an entry.
function change({ action, action_alone: alone }) {
  if (alone === undefined) return 0;
  if (!Array.isArray(action)) return Number(action !== alone);
  return action.reduce((most, value, entry) => Math.max(most, Math.abs(value - alone[entry])), 0);
}

function verdict(agent, names) {
  if (agent.action === undefined) return "Does not act in this step.";
  const { via } = state, shares = agent.action_alone !== undefined;
  if (Array.isArray(agent.action)) {
    const moved = html("span", { class: "differs" }, String(Number(change(agent).toPrecision(2))));
    if (!shares) return "Acts on its own observation.";
    return change(agent) ? [`Without ${via} it changes by up to `, moved, "."] : `Without ${via}: the same.`;
  }
  const chosen = ["Chooses ", html("b", {}, names[agent.action]), ". "];
  if (!shares) return chosen;
  const other = html("span", { class: "differs" }, names[agent.action_alone]);
  return [chosen, `Without ${via}: `, change(agent) ? other : "the same", "."];
}

function actionTable(agent, names) {
  const shares = agent.action_alone !== undefined;
  const sides = [shares ? "with" : "value", shares && "without"];
  if (Array.isArray(agent.action)) {
    const text = agent.action.concat(agent.action_alone ?? []).every(Number.isInteger) ? String : number;
    const row = (value, entry) => [names[entry], text(value), shares && text(agent.action_alone[entry])];
    return table(["action", ...sides], agent.action.slice(0, MOST_ROWS).map(row));
  }
  if (!agent.scores) return null;
  const { scores, scores_alone: others, action, action_alone: alone } = agent;
  const legal = [...scores.keys()].filter((choice) => scores[choice] !== null);
  const best = [...legal].sort((a, b) => scores[b] - scores[a]).slice(0, MOST_ACTIONS);
  const cell = (values, choice, chosen, kind) =>
    html("span", { class: choice === chosen ? kind : "" }, number(values[choice]));
  const rows = legal.filter((choice) => best.includes(choice) || choice === alone).map((choice) =>
    [names[choice], cell(scores, choice, action, "chosen"), shares && cell(others, choice, alone, "chosen alone")]);
  const more = rows.length < legal.length ? `, best of ${legal.length}` : "";
  return table([state.header.scores + more, ...sides], rows);
}

function channelTable(agent, names, graph) {
  if (graph) {
    return table(["node", "observed", "decoded"], state.nodesOf.get(agent.name).map((node) =>
      [state.header.nodes[node].name, numberList(graph.values[node]), numberList(graph.decoded[node])]));
  }
  const rows = agent.observation.slice(0, MOST_ROWS).map((value, channel) => [names[channel], number(value)]);
  const more = rows.length < names.length ? `, first ${rows.length} of ${names.length}` : "";
  return rows.length ? table([`channel${more}`, "observed"], rows) : null;
}

function drawAgents(step, names) {
  show("agents", names.map((name) => {
    const slot = state.slots.get(name), agent = step.agents[slot], known = state.header.agents[slot];
    const notes = [known.role, state.header.revoked.includes(name) && "revoked", `reward ${number(agent.reward)}`];
    return html("section", { class: "agent", style: `border-top-color: ${colourOf(name)}` },
      html("div", { class: "bar" }, html("h3", {}, name), html("small", {}, notes.filter(Boolean).join(" · "))),
      html("p", { class: "verdict" }, verdict(agent, known.actions)),
      Object.entries(agent.texts ?? {}).map(([part, text]) => html("blockquote", { title: part }, text)),
      Object.entries(agent.images ?? {}).map(([part, src]) => html("img", { src, alt: part, title: part })),
      html("div", { class: "columns" },
        actionTable(agent, known.actions), channelTable(agent, known.channels, step.graph)));
  }));
}
