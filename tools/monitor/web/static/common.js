// What the console's parts share. Text from a run only ever enters the page as textContent.

export const $ = id => document.getElementById(id);
export const ORANGE = "#ffb000", SKY = "#56b4e9", YELLOW = "#f0e442", DIM = "#9aa7b6";

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// Children are kept by their keys, so that a click on one is never lost to a redraw, nor taken by another.
export function fillList(parent, items, keyOf, make, fill) {
  const wanted = new Map(items.map((item, index) => [String(keyOf(item, index)), item])), kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.dataset.key)) kept.set(child.dataset.key, child);
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const [key, item] of wanted) {
    const child = kept.get(key) ?? make(item);
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next).dataset.key = key;
    fill(child, item);
  }
}

export function fillTable(id, items, fill, keyOf = (_, index) => index) {
  fillList($(id).tBodies[0], items, keyOf, () => element("tr"), fill);
}

// The second click of a double click does nothing: by then something else may be under it.
export function onPress(target, act) {
  target.onclick = event => event.detail > 1 || act(event);
  if (target.tagName === "BUTTON") return;
  target.tabIndex = 0;
  target.onkeydown = event => {
    if (event.key === "Enter") act(event);
  };
}

// A question to the history. The answer is null if it has none, and undefined if it cannot be had.
export async function ask(what, question) {
  const query = new URLSearchParams(Object.entries(question).filter(([, value]) => value != null));
  try {
    const response = await fetch(`${what}?${query}`);
    return response.ok ? await response.json() : undefined;
  } catch {
    return undefined;
  }
}

// Runs `work` once at a time, resting as long as it took. Calls made meanwhile come to one more.
export function oneAtATime(work) {
  let busy = false, again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        const began = performance.now();
        await work();
        await new Promise(rested => setTimeout(rested, Math.min(performance.now() - began, 1000)));
      }
    } finally {
      busy = false;
    }
  };
}

export function setCells(row, contents, words = []) {
  contents.forEach((content, index) => {
    const cell = row.cells[index] ?? row.appendChild(element("td", words.includes(index) && "words"));
    if (cell.textContent !== (content.textContent ?? content) || content.style?.length) cell.replaceChildren(content);
  });
}

const formats = [0, 1, 2].map(digits =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" }));
export const fixed = (value, digits = 0) => value == null ? "–" : formats[digits].format(value);
export const bearingText = (degrees, digits = 0) =>
  degrees == null ? "–" : `${(degrees.toFixed(digits) % 360).toFixed(digits).padStart(digits ? 4 + digits : 3, "0")}°`;
export const rate = value => value == null ? "–" : value ? value.toExponential(1) : "0";

export function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

// In metres where the stream has a range axis, and otherwise in cells.
export function rangeAxis(header) {
  const known = header.first_range_m != null && header.cell_spacing_m != null;
  const [first, spacing] = known ? [header.first_range_m, header.cell_spacing_m] : [0, 1];
  return {
    known, unit: known ? "m" : "cells",
    at: cell => first + cell * spacing,
    cell: range => (range - first) / spacing,
  };
}

// A number as the page prints it, such as 3,400 m, or as it is typed with a decimal comma.
export function typedNumber(text) {
  const bare = text.replace(/\s|m$/g, "");
  const plain = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(bare) ? bare.replaceAll(",", "") : bare.replace(",", ".");
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Number.isFinite(+plain) ? +plain : null;
}

export function duration(seconds) {
  if (seconds < 100) return `${fixed(seconds)} s`;
  return seconds < 6000 ? `${fixed(seconds / 60)} min` : `${fixed(seconds / 3600, 1)} h`;
}

// A picture of bytes, kept from frame to frame so that drawing allocates nothing.
export class Raster {
  canvas = document.createElement("canvas");

  clear(width, height) {
    if (this.image?.width !== width || this.image.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.image = new ImageData(width, height);
      this.pixels = new Uint32Array(this.image.data.buffer);
    }
    return this.pixels.fill(0);
  }

  finish() {
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
  }

  paint({ ctx, bbox }, left = bbox.left, width = bbox.width) {
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(this.canvas, left, bbox.top, width, bbox.height);
  }
}

export function clipped(plot, draw) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  draw(ctx, bbox);
  ctx.restore();
}

const FONT = "12px system-ui, sans-serif";
export const axis = (label, size, more) => ({
  label, size, labelSize: 15, labelFont: FONT, font: FONT, stroke: DIM, gap: 2,
  grid: { stroke: "#ffffff12", width: 1 }, ticks: { stroke: DIM, width: 1, size: 4 }, ...more,
});

// A uPlot chart that fills the element `id`.
export function chart(id, options, data = [[], []]) {
  const plot = new uPlot({
    width: 100, height: 100, legend: { show: false }, cursor: { show: false }, padding: [8, 18, 0, 0],
    series: [{}, {}], ...options,
  }, data, $(id));
  new ResizeObserver(([{ contentRect: { width, height } }]) => {
    if (width > 80 && height > 50) plot.setSize({ width, height });
  }).observe($(id));
  return plot;
}
