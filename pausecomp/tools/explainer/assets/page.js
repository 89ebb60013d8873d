"use strict";
// What both kinds of page share. Names only ever reach the document as text nodes.

if (!Map.groupBy) throw new Error("this browser is too old"); // that is the newest feature which the page uses

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.max(low, Math.min(high, x));
const shorten = (text, most) => (text.length > most ? `${text.slice(0, Math.max(most - 1, 0))}…` : text);
const largest = (numbers, least) => numbers.reduce((a, b) => Math.max(a, b), least);
const smallest = (numbers, most) => numbers.reduce((a, b) => Math.min(a, b), most);
const longest = (texts) => texts.reduce((most, text) => Math.max(most, text.length), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : /(s|ch)$/.test(noun) ? "es" : "s"}`;
const sentence = (note) => `${note[0].toUpperCase()}${note.slice(1)}.`;
const classes = (...names) => names.filter(Boolean).join(" ");
const range = (start, end) => Array.from({ length: Math.max(end - start, 0) }, (_, k) => start + k);
// How many units lie between the numbers on an axis, if each unit has `scale` pixels and a number needs `room`.
const spacing = (scale, room) => [1, 2, 5, 10, 20, 50, 100, 200, 500].find((count) => count * scale >= room) ?? 1000;
const LETTER = 6.1; // the width of one in the pictures
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const state = { step: data.steps.length - 1, selected: null };

// Elements

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  return element;
}

function fill(element, parent, attributes, children) {
  set(element, attributes).append(...children);
  parent?.append(element);
  return element;
}

function html(parent, tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), parent, attributes, children);
}

function svg(parent, tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), parent, attributes, children);
}

function button(parent, attributes, act, ...children) {
  const element = html(parent, "button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", act);
  return element;
}

// A titled part of the page. `keys` are [class of the swatch, text].
function section(title, keys) {
  const body = html(byId("main"), "section");
  const heading = html(body, "div", { class: "heading" }, html(null, "h2", {}, title));
  const legend = html(heading, "div", { class: "legend" });
  for (const [kind, text] of keys.filter(Boolean)) {
    html(legend, "span", {}, kind ? html(null, "i", { class: kind }) : "", text);
  }
  return { body, heading };
}

// `terms` are [term, meaning].
function glossary(title, terms) {
  const list = html(section(title, []).body, "dl", { class: "glossary" });
  for (const [term, meaning] of terms.filter(Boolean)) {
    html(list, "div", {}, html(null, "dt", {}, term), html(null, "dd", {}, meaning));
  }
}

// The tooltip keeps the function that gives its text, so that it can be asked again when something changes.
const tooltip = {
  says: () => null,
  show(says, x, y) {
    Object.assign(this, { says, x, y }).refresh();
  },
  hide() {
    this.show(() => null);
  },
  refresh() {
    const [tip, text] = [byId("tip"), this.says()];
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    const beside = (at, size, room) => (at + size + 34 < room ? at + 16 : Math.max(at - size - 16, 0));
    tip.style.left = `${beside(this.x, tip.offsetWidth, innerWidth)}px`;
    tip.style.top = `${beside(this.y, tip.offsetHeight, innerHeight)}px`;
  },
};

// The activations are deflated float32, in the order (channel, token, frame). This gives a function of those three.
async function unpack({ shape: [, tokens, frames], deflated }) {
  const bytes = Uint8Array.from(atob(deflated), (letter) => letter.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const values = new Float32Array(await new Response(inflated).arrayBuffer());
  return (channel, token, frame) => values[(channel * tokens + token) * frames + Math.min(frame, frames - 1)];
}

const rounded = (value) => Number(value.toPrecision(5));

function drawHeader() {
  byId("name").textContent = data.name;
  byId("sizes").textContent = data.sizes;
  for (const [label, text] of data.results) html(byId("results"), "span", {}, label, html(null, "code", {}, text));
  Object.assign(byId("verdict"), { hidden: !data.verdict, className: data.agrees ? "" : "wrong" }).append(
    data.verdict ?? "",
  );
  for (const text of data.warnings) html(byId("notes"), "p", { class: "warning", role: "note" }, text);
  if (data.notes.length) html(byId("notes"), "p", {}, data.notes.map(sentence).join(" "));
}

// `data.steps` are [title, caption]. `page` has select(item or null), and show(), which draws `state`.
function start(page) {
  const last = data.steps.length - 1;
  const slider = set(byId("layer"), { max: last, "aria-label": data.stepsBy });
  let timer = null;

  function go(step) {
    slider.value = state.step = clamp(step, 0, last);
    const [title, caption] = data.steps[state.step];
    byId("where").replaceChildren(html(null, "b", {}, title), ` · ${caption}`);
    slider.ariaValueText = title;
    page.show();
    tooltip.refresh();
  }

  function stop() {
    clearInterval(timer);
    timer = null;
    byId("play").textContent = "Play";
  }

  function play() {
    if (state.step === last) go(0);
    timer = setInterval(() => (state.step < last ? go(state.step + 1) : stop()), clamp(10000 / last, 80, 900));
    byId("play").textContent = "Pause";
  }

  page.go = (step) => {
    stop();
    go(step);
  };
  slider.addEventListener("input", () => page.go(slider.valueAsNumber));
  byId("play").addEventListener("click", () => (timer ? stop() : play()));
  addEventListener("scroll", () => document.activeElement.matches(":focus-visible") || tooltip.hide());
  addEventListener("keydown", (event) => {
    // Many keyboards have their brackets behind Alt, or behind Ctrl and Alt.
    if (event.defaultPrevented || event.metaKey || (event.ctrlKey && !event.altKey)) return;
    if (event.key === "Escape") {
      tooltip.hide();
      return page.select(null);
    }
    if (event.target.type === "search") return;
    // The arrows belong to whatever has the focus, if that has a use for them.
    const free = !event.altKey && !event.target.closest("input, .scroll, .viewport");
    const by = { "[": -1, "]": 1 }[event.key] ?? (free && ARROWS[event.key]?.[0]);
    if (by) page.go(state.step + by);
    else if (event.key === "/" && byId("search")) byId("search").focus();
    else return;
    event.preventDefault();
  });
  drawHeader();
  go(state.step);
  document.body.classList.add("ready");
}
