// Every name from the record becomes a text node. Nothing is ever parsed as markup.
const byId = (id) => document.getElementById(id);
const COLOURS = ["#d55e00", "#0072b2", "#009e73", "#c99700", "#6a51a3", "#3aa5d9", "#8c564b", "#5f7d00"];
const BRIDGE = "#b0279b";

const present = (children) => children.flat(Infinity).filter(Boolean);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);
const show = (id, ...children) => byId(id).replaceChildren(...present(children));

function number(value) {
  if (value === null) return "–";
  const size = Math.abs(value);
  const text = size >= 1e6 ? value.toExponential(2) : value.toFixed(size >= 1000 ? 0 : 2);
  return text.replace(/^-(0\.00)$/, "$1").replace("-", "−");
}

const numberList = (values) => values.slice(0, 3).map(number).join(" ") + (values.length > 3 ? " …" : "");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const centre = (points) => [0, 1].map((axis) => mean(points.map((point) => point[axis])));
const colourOf = (name) => COLOURS[state.slots.get(name) % COLOURS.length];
const chip = (name, ...rest) =>
  html("span", { class: "chip" }, html("i", { style: `background: ${colourOf(name)}` }), name, rest);

// A function that fits these points into a square, keeping their shape, with y upward.
function fitting(points, [x, y], side) {
  const low = [Infinity, Infinity], high = [-Infinity, -Infinity];
  for (const point of points) {
    for (const axis of [0, 1]) {
      low[axis] = Math.min(low[axis], point[axis]);
      high[axis] = Math.max(high[axis], point[axis]);
    }
  }
  const scale = side / (Math.max(high[0] - low[0], high[1] - low[1]) || 1);
  const middle = centre([low, high]);
  const place = (point) => [x + (point[0] - middle[0]) * scale, y - (point[1] - middle[1]) * scale];
  return Object.assign(place, { scale });
}

const line = ([x1, y1], [x2, y2], attributes, ...children) =>
  svg("line", { x1, y1, x2, y2, "stroke-linecap": "round", ...attributes }, children);
