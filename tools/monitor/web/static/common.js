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

// Rows are changed in place, so that a click is not lost to a redraw.
export function fillTable(id, items, fill) {
  const body = $(id).tBodies[0];
  while (body.rows.length > items.length) body.deleteRow(-1);
  items.forEach((item, index) => fill(body.rows[index] ?? body.insertRow(), item));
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

// A colour for each byte, as ImageData holds them. 0 is "nothing here".
export function palette(stops, top = 255) {
  const colours = new Uint32Array(256);
  for (let value = 1; value < 256; value++) {
    const place = Math.min(value / top, 1) * (stops.length - 1), low = Math.min(Math.floor(place), stops.length - 2);
    const [red, green, blue] = [16, 8, 0].map(shift => Math.round(
      (stops[low] >> shift & 255) * (low + 1 - place) + (stops[low + 1] >> shift & 255) * (place - low)));
    colours[value] = 255 << 24 | blue << 16 | green << 8 | red;
  }
  return colours;
}
export const SEA = [0x05080f, 0x0b1730, 0x14305c, 0x1f5a8f, 0x3f94c4, 0xa6dcf2];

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
