"use strict";
// What both kinds of page share. Names only ever reach the document as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.max(low, Math.min(high, x));
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const largest = (numbers, least) => numbers.reduce((a, b) => Math.max(a, b), least);
const LETTER = 6.7; // the width of one in the pictures

function fill(element, parent, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  parent?.append(element);
  return element;
}

function html(parent, tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), parent, attributes, children);
}

function svg(parent, tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), parent, attributes, children);
}

// A titled part of the page. `keys` are [class of the swatch, text].
function section(title, keys) {
  const body = html(byId("main"), "section");
  const heading = html(body, "div", { class: "heading" }, html(null, "h2", {}, title));
  const legend = html(heading, "div", { class: "legend" });
  for (const [kind, text] of keys) html(legend, "span", {}, kind ? html(null, "i", { class: kind }) : "", text);
  return { body, legend };
}

function onHover(element, describe) {
  const tip = byId("tip");
  element.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event);
    tip.hidden = false;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  });
  element.addEventListener("pointerleave", () => (tip.hidden = true));
}

function onChoose(element, choose) {
  element.addEventListener("click", choose);
  element.addEventListener("keydown", (event) => event.key === "Enter" && choose());
}

// The residual stream in one frame, as `at(token, channel)`. Each frame is stored as its changes to the one before.
function frame(number, tokens) {
  const width = data.channels.length;
  const values = new Float64Array(tokens * width);
  for (const [indices, changed] of data.frames.slice(0, number + 1)) {
    indices.forEach((index, k) => (values[index] = changed[k]));
  }
  return (token, channel) => values[token * width + channel];
}

const VIVID = { above: [33, 89, 214], below: [233, 180, 156] };

function colour(share, palette) {
  const end = share < 0 ? palette.below : palette.above;
  return [247, 248, 250].map((start, k) => start + (end[k] - start) * Math.min(Math.abs(share), 1));
}

// Draws one pixel for each cell, which the browser stretches. `shade(column, row)` gives [red, green, blue].
function paint(image, columns, rows, shade) {
  const canvas = html(null, "canvas", { width: columns, height: rows });
  const pixels = new ImageData(columns, rows);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      pixels.data.set([...shade(column, row), 255], 4 * (row * columns + column));
    }
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  image.setAttribute("href", canvas.toDataURL());
  image.setAttribute("preserveAspectRatio", "none");
}

// The [column, row] of a heat map that the pointer is over.
function cellAt(event, columns, rows) {
  const box = event.currentTarget.getBoundingClientRect();
  const along = (offset, size, count) => clamp(Math.floor((offset / size) * count), 0, count - 1);
  return [along(event.clientX - box.left, box.width, columns), along(event.clientY - box.top, box.height, rows)];
}

function drawHeader() {
  byId("name").textContent = data.name;
  byId("sizes").textContent = data.sizes;
  for (const [label, text] of data.results) {
    html(byId("results"), "span", { title: text }, label, html(null, "code", {}, shorten(text, 40)));
  }
  if (data.verdict) html(byId("results"), "div", { id: "verdict", class: data.agrees ? "" : "wrong" }, data.verdict);
  for (const note of data.notes) html(byId("notes"), "p", {}, `Note: ${note}.`);
}

// `view` has build(), which lays the pictures out; show(layer), which colours them; and says(layer), a caption.
function start(view, lastLayer) {
  const slider = Object.assign(byId("layer"), { min: data.firstLayer, max: lastLayer, value: lastLayer });
  const bar = document.querySelector("nav");
  let [timer, drawnFor] = [null, null];

  function go(layer) {
    slider.value = layer;
    const now = slider.valueAsNumber;
    byId("where").replaceChildren(html(null, "b", {}, `Layer ${now} of ${data.depth}`), ` · ${view.says(now)}`);
    view.show(now);
  }

  function stop() {
    clearInterval(timer);
    timer = null;
    byId("play").textContent = "Play";
  }

  function play() {
    if (slider.valueAsNumber === lastLayer) go(data.firstLayer);
    const pause = clamp(10000 / (lastLayer - data.firstLayer + 1), 80, 900);
    timer = setInterval(() => (slider.valueAsNumber < lastLayer ? go(slider.valueAsNumber + 1) : stop()), pause);
    byId("play").textContent = "Pause";
  }

  function rebuild() {
    drawnFor = bar.clientWidth;
    byId("main").replaceChildren();
    view.build();
    go(slider.valueAsNumber);
  }

  view.go = (layer) => {
    stop();
    go(layer);
  };
  slider.addEventListener("input", () => view.go(slider.valueAsNumber));
  byId("play").addEventListener("click", () => (timer ? stop() : play()));
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.metaKey || event.target.type === "range") return;
    event.preventDefault();
    view.go(slider.valueAsNumber + step);
  });
  drawHeader();
  rebuild();
  // A frame in a notebook may have no width yet when this runs, and gets no resize event when it is given one.
  new ResizeObserver(() => bar.clientWidth !== drawnFor && rebuild()).observe(bar);
}
