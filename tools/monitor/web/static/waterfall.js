// The range-time picture, with the newest row on top.

import { $, ORANGE, Raster, SEA, SKY, YELLOW, axis, bytesOf, chart, clipped, fixed, palette, rangeAxis, setText } from "./common.js";

// A column is at least this wide and shows the highest of its cells, so one cell is never lost.
const COLUMN_PX = 3;
// A click this near a track or a detection means that one.
const SNAP_PX = 9;
const DETECTION = 0xff00b0ff;

export class Waterfall {
  rows = [];
  raster = new Raster();
  zoom = null;

  constructor(run, select) {
    this.run = run;
    this.plot = chart("waterfall", {
      scales: { x: { time: false }, y: { dir: -1, auto: false } },
      axes: [axis(() => `Range (${this.range?.unit ?? "m"})`, 22, { space: 70 }), axis("Time ago (s)", 34)],
      cursor: { drag: { setScale: false, dist: 6 }, y: false, points: { show: false } },
      hooks: { draw: [plot => this.range && run.status && clipped(plot, ctx => this.paint(ctx))], setSelect: [plot => this.dragged(plot)] },
    });
    this.plot.over.addEventListener("click", event => {
      const { left, top } = this.plot.over.getBoundingClientRect();
      if (this.range && run.status) select(this.pointedAt(event.clientX - left, event.clientY - top));
    });
    $("mode").onchange = () => this.draw();
    $("unzoom").onclick = () => this.show(null);
  }

  reset() {
    this.rows = [];
    this.show(null);
  }

  add(rows) {
    for (const row of rows) {
      if (this.rows.at(-1)?.slot === row.slot) this.rows.pop();
      this.rows.push({ ...row, score: bytesOf(row.score), power: bytesOf(row.power) });
    }
    this.rows.splice(0, this.rows.length - this.run.scales.rows);
  }

  show(zoom) {
    this.zoom = zoom;
    $("unzoom").hidden = !zoom;
    this.draw();
  }

  dragged(plot) {
    const { left, width } = plot.select;
    if (!width || !this.run.status) return;
    const [first, last] = [left, left + width].map(x => Math.round(this.range.cell(plot.posToVal(x, "x"))));
    plot.setSelect({ width: 0, height: 0 }, false);
    [$("near").value, $("far").value] = [first, last].map(cell => Math.round(this.range.at(cell)));
    this.show([Math.max(first, 0), Math.min(last + 1, this.run.status.header.cells)]);
  }

  draw() {
    const { status, scales } = this.run;
    if (!status) return;
    const mode = $("mode").value, cells = status.header.cells;
    this.range = rangeAxis(status.header);
    this.drawScale(mode, scales);
    const bins = this.rows[0]?.score.length ?? cells, [first, stop] = this.zoom ?? [0, cells];
    const low = Math.floor(first * bins / cells), high = Math.ceil(stop * bins / cells);
    const room = Math.max(Math.floor(this.plot.over.clientWidth / COLUMN_PX), 1);
    const width = 3 * (high - low) <= room ? 3 * (high - low) : Math.min(high - low, room);
    const pixels = this.raster.clear(width, scales.rows), key = `${mode} ${low} ${high} ${width}`;
    for (const row of this.rows) {
      if (row.key !== key) Object.assign(row, { key, pixels: this.colour(row, mode, low, high, width) });
      if (this.age(row) < scales.rows) pixels.set(row.pixels, this.age(row) * width);
    }
    this.raster.finish();
    this.plot.batch(() => {
      this.plot.setData([[low, high].map(bin => this.range.at(bin * cells / bins - 0.5)), [null, null]], false);
      this.plot.setScale("x", { min: this.plot.data[0][0], max: this.plot.data[0][1] });
      this.plot.setScale("y", { min: 0, max: scales.rows * scales.row_s });
    });
  }

  age(row) {
    return this.rows.at(-1).slot - row.slot;
  }

  drawScale(mode, scales) {
    if (this.mode === mode) return;
    this.mode = mode;
    const top = mode === "score" ? scales.threshold : 255;
    this.colours = palette(mode === "score" ? [...Array(7).fill(SEA[0]), SEA[1], ...SEA.slice(1)] : SEA, top);
    const bar = Uint32Array.from({ length: 100 }, (_, index) => this.colours[Math.ceil((index + 1) * top / 100)]);
    $("scale").getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(bar.buffer), 100), 0, 0);
    setText("scale-low", mode === "score" ? "clutter" : fixed(scales.power_db[0]));
    setText("scale-high", mode === "score" ? "threshold" : `+${scales.power_db[1]} dB`);
  }

  // A wide cell has three columns, and a detection takes only the middle one.
  colour(row, mode, low, high, width) {
    const parts = width > high - low ? 3 : 1, columns = width / parts;
    const pixels = new Uint32Array(width), values = row[mode];
    for (let column = 0, bin = low; column < columns; column++) {
      let value = 0, score = 0;
      for (const stop = low + Math.floor((column + 1) * (high - low) / columns); bin < stop; bin++) {
        value = Math.max(value, values[bin]);
        if (!this.masked(bin, values.length)) score = Math.max(score, row.score[bin]);
      }
      pixels.fill(this.colours[value], parts * column, parts * (column + 1));
      if (score > this.run.scales.threshold) pixels[parts * column + (parts >> 1)] = DETECTION;
    }
    return pixels;
  }

  masked(bin, bins) {
    const { masks, header } = this.run.status, cell = bin * header.cells / bins;
    return masks.length > 0 && masks.some(([near, far]) => cell > near - 0.5 && cell < far + 0.5);
  }

  paint(ctx) {
    const { plot, run } = this, { top, height } = plot.bbox, px = devicePixelRatio;
    const x = cell => plot.valToPos(this.range.at(cell), "x", true);
    const band = (near, far) => [x(near - 0.5), top - 2, Math.max(x(far + 0.5) - x(near - 0.5), 2), height + 4];
    this.raster.paint(plot);
    ctx.fillStyle = "#777777d0";
    for (const [near, far] of run.status.masks) ctx.fillRect(...band(Math.round(near), Math.round(far)));
    ctx.lineWidth = 1.5 * px;
    ctx.setLineDash([6 * px, 4 * px]);
    ctx.strokeStyle = YELLOW;
    for (const span of run.status.zones) ctx.strokeRect(...band(...span));
    ctx.setLineDash([]);
    ctx.strokeStyle = SKY;
    if (run.look?.cell != null) {
      const [left, , wide] = band(run.look.cell, run.look.cell), grow = Math.max(12 * px - wide, 0) / 2;
      ctx.strokeRect(left - grow, top - 2, wide + 2 * grow, height + 4);
    }
    const trails = new Map();
    for (const row of this.rows) {
      for (const [track, cell] of row.tracks) {
        if (!trails.has(track)) trails.set(track, new Path2D());
        trails.get(track).lineTo(x(cell), top + height * (this.age(row) + 0.5) / run.scales.rows);
      }
    }
    ctx.strokeStyle = "#fff";
    ctx.lineWidth = px;
    for (const trail of trails.values()) ctx.stroke(trail);
    Object.assign(ctx, { font: `600 ${12 * px}px system-ui, sans-serif`, textAlign: "left", textBaseline: "top" });
    for (const { track, cell, alarm } of run.tracks.filter(each => each.state === "confirmed")) {
      const wide = ctx.measureText(track).width + 8 * px;
      const toEdge = plot.bbox.left + plot.bbox.width - x(cell);
      const left = x(cell) + (toEdge > 0 && toEdge < wide + 6 * px ? -wide - 6 * px : 6 * px);
      ctx.fillStyle = alarm ? ORANGE : "#fff";
      ctx.fillRect(left, top, wide, 16 * px);
      ctx.fillStyle = "#000";
      ctx.fillText(track, left + 4 * px, top + 2 * px);
    }
  }

  // The track or else the cell at a point. Among many cells to a pixel, the one that scored highest.
  pointedAt(left, top) {
    const { plot, run } = this, cells = run.status.header.cells;
    const cellAt = x => Math.min(Math.max(Math.round(this.range.cell(plot.posToVal(x, "x"))), 0), cells - 1);
    const [near, cell, far] = [left - SNAP_PX, left, left + SNAP_PX].map(cellAt);
    const age = top / plot.over.clientHeight * run.scales.rows;
    const rows = this.rows.filter(row => Math.abs(this.age(row) - age) < 4);
    const live = run.tracks.filter(each => each.state === "confirmed");
    const marks = [...rows.flatMap(row => row.tracks), ...live.map(each => [each.track, each.cell])];
    const mark = marks.find(([track, at]) => at >= near && at <= far && live.some(each => each.track === track));
    if (mark) return { track: mark[0] };
    let best = { cell, score: run.scales.threshold };
    for (const { score } of far - near > 2 ? rows : []) {
      for (let other = near; other <= far; other++) {
        const value = score[Math.floor(other * score.length / cells)];
        if (value > best.score) best = { cell: other, score: value };
      }
    }
    return { cell: best.cell };
  }
}
