// The range-time picture, with the newest line on top.

import { CLOCKS, timeAxis, timeText } from "./clock.js";
import { $, DIM, Raster, SKY, YELLOW, axis, bytesOf, chart, clipped, element, fillList, fixed, setText } from "./common.js";

// A column is at least this wide and shows the highest of its cells, so one cell is never lost.
const COLUMN_PX = 3;
// A click this near a track or a detection means that one.
const SNAP_PX = 7;
const TAG_PX = 16, MAX_TAGS = 80, SEA_SHADES = 199, ALARM = "#ff6a2b";
const HINT = "Click to inspect, drag to zoom";

export const keyOf = ({ run, track }) => `${run}/${track}`;

export class Waterfall {
  raster = new Raster();

  // `select` is given a track, or a point with how far from it a detection may be.
  constructor(run, timeline, select) {
    Object.assign(this, { run, timeline, select });
    const plot = this.plot = chart("waterfall", {
      scales: { x: { time: false }, y: { auto: false } },
      axes: [axis(() => `Range (${this.unit})`, 22, { space: 70 }), axis(() => CLOCKS[run.scene?.clock] ?? "", 62, timeAxis(run, 36))],
      cursor: { drag: { setScale: false, dist: 6 }, points: { show: false }, bind: { dblclick: () => null } },
      hooks: {
        draw: [() => run.scene && this.isShown && clipped(plot, ctx => this.paint(ctx))],
        setSelect: [() => this.dragged()], setCursor: [() => this.showReadout()], setSize: [() => this.resized()],
      },
    });
    this.tags = plot.over.appendChild(element("div"));
    plot.over.addEventListener("click", event => {
      const { left, top } = plot.over.getBoundingClientRect();
      if (run.scene && !event.target.closest(".tag")) select(this.pointedAt(event.clientX - left, event.clientY - top));
    });
    plot.over.addEventListener("wheel", event => {
      event.preventDefault();
      timeline.scroll(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 600, 0.25));
    }, { passive: false });
    $("waterfall").addEventListener("keydown", event => event.target === $("waterfall") && this.pressed(event));
    this.showReadout();
  }

  get isShown() {
    return !$("waterfall").hidden;
  }

  get unit() {
    return this.run.scene?.shown[3] === false ? "cells" : "m";
  }

  get columns() {
    return Math.min(Math.max(Math.floor(this.plot.over.clientWidth / COLUMN_PX), 1), 2048);
  }

  get rowsWanted() {
    return Math.max(Math.min(this.lineCount, Math.floor(this.plot.bbox.height)), 1);
  }

  x(place) {
    return this.plot.valToPos(place, "x");
  }

  y(at) {
    return this.plot.valToPos(at, "y");
  }

  resized() {
    if (!this.run.scene || !this.isShown) return;
    if (this.run.scene.columns !== this.columns) this.timeline.refresh();
    else if (this.rows !== this.rowsWanted) this.draw();
  }

  draw() {
    const { scene } = this.run, { plot } = this;
    if (!scene || !this.isShown) {
      this.tags.replaceChildren();
      return plot.redraw();
    }
    const colours = new Uint32Array(bytesOf(scene.palette).buffer), { columns, line_s, until, span_s } = scene;
    this.newest = Math.floor(until / line_s);
    this.lineCount = this.newest - Math.floor((until - span_s) / line_s) + 1;
    // Where there are more lines than pixels, a pixel shows the highest, so no detection is dropped.
    this.rows = this.rowsWanted;
    const highest = new Uint8Array(columns * this.rows), pixels = this.raster.clear(columns, this.rows);
    for (const [line, shades] of this.timeline.lines) {
      const first = Math.floor((this.newest - line) * this.rows / this.lineCount) * columns;
      for (let column = 0; column < columns; column++) highest[first + column] = Math.max(highest[first + column], shades[column]);
    }
    for (let index = 0; index < pixels.length; index++) pixels[index] = colours[highest[index]];
    this.raster.finish();
    this.drawScale(colours);
    plot.batch(() => {
      plot.setData([scene.shown.slice(0, 2), [null, null]], false);
      plot.setScale("x", { min: scene.shown[0], max: scene.shown[1] });
      plot.setScale("y", { min: until - span_s, max: until });
    });
    this.resized();
  }

  drawScale(colours) {
    const [low, high] = $("mode").value === "score" ? ["clutter", "threshold"] : this.run.scales.power_db.map(db => `${db} dB`);
    $("scale").getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(colours.buffer, 4, 4 * SEA_SHADES), SEA_SHADES), 0, 0);
    setText("scale-low", low);
    setText("scale-high", high);
  }

  // In the page's pixels, from the plot's corner.
  paint(ctx) {
    const { plot, run } = this, { scene } = run, { clientWidth: width, clientHeight: height } = plot.over;
    const cell = scene.shown[2], times = (start, stop) => [this.y(stop), Math.max(this.y(start) - this.y(stop), 1)];
    const box = (start, stop, near, far) => {
      const [top, tall] = times(start, stop);
      return [this.x(near), top, Math.max(this.x(far) - this.x(near), 2), tall];
    };
    ctx.translate(plot.bbox.left, plot.bbox.top);
    ctx.scale(plot.bbox.width / width, plot.bbox.height / height);
    const [top, tall] = times((this.newest + 1 - this.lineCount) * scene.line_s, (this.newest + 1) * scene.line_s);
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(this.raster.canvas, 0, top, width, tall);
    Object.assign(ctx, { font: "12px system-ui, sans-serif", textAlign: "left", textBaseline: "middle", lineWidth: 1 });
    for (const [start, stop, reason] of scene.blind) this.paintBlind(ctx, width, ...times(start, stop), reason);
    ctx.fillStyle = "#777777d0";
    for (const [start, stop, [near, far]] of scene.masks) ctx.fillRect(...box(start, stop, near - cell / 2, far + cell / 2));
    ctx.fillStyle = DIM;
    for (const [start, , bearing] of scene.bearings.slice(1)) {
      ctx.fillRect(0, this.y(start), width, 1);
      ctx.fillText(bearing == null ? "scanning" : `bearing ${fixed(bearing)}°`, 4, this.y(start) - 8);
    }
    Object.assign(ctx, { strokeStyle: YELLOW, lineWidth: 1.5 }).setLineDash([6, 4]);
    for (const [start, stop, span] of scene.zones) ctx.strokeRect(...box(start, stop, ...span));
    ctx.setLineDash([]);
    this.paintTrails(ctx, width, height);
    this.paintSelection(ctx, cell, height);
  }

  paintBlind(ctx, width, top, tall, reason) {
    const watchable = !reason.includes("history");
    ctx.fillStyle = "#141a22";
    ctx.fillRect(0, top, width, tall);
    ctx.strokeStyle = watchable ? "#c23f00" : "#2b3542";
    ctx.beginPath();
    for (let x = -tall; x < width; x += 12) {
      ctx.moveTo(x, top + tall);
      ctx.lineTo(x + tall, top);
    }
    ctx.stroke();
    if (tall < 14) return;
    const text = watchable ? `Blind: ${reason}` : reason;
    ctx.fillRect(4, top + tall / 2 - 7, ctx.measureText(text).width + 8, 14);
    ctx.fillStyle = watchable ? "#fff" : DIM;
    ctx.fillText(text, 8, top + tall / 2);
  }

  paintTrails(ctx, width, height) {
    const { scene, selection } = this.run;
    for (const trail of scene.trails) {
      const path = new Path2D(), selected = keyOf(trail) === keyOf(selection);
      for (const [at, place] of trail.points) path.lineTo(this.x(place), this.y(at));
      if (selected) Object.assign(ctx, { strokeStyle: "#000a", lineWidth: 5 }).stroke(path);
      Object.assign(ctx, { strokeStyle: selected ? SKY : "#fff", lineWidth: selected ? 2.5 : 1 }).stroke(path);
    }
    Object.assign(ctx, { fillStyle: ALARM, strokeStyle: "#fff", lineWidth: 1 });
    for (const { at, range_m } of scene.alarms.filter(each => each.range_m != null)) {
      const mark = new Path2D(`M${this.x(range_m)} ${this.y(at) - 7}l7 13h-14z`);
      ctx.fill(mark);
      ctx.stroke(mark);
    }
    const tags = this.placeTags(width, height);
    ctx.strokeStyle = "#fff9";
    for (const { x, y, left, top, wide } of tags) ctx.stroke(new Path2D(`M${x} ${y}L${left > x ? left : left + wide} ${top + TAG_PX / 2}`));
    fillList(this.tags, tags, keyOf, () => element("button"), (button, { left, top, wide, run, track, kind }) => {
      Object.assign(button.style, { left: `${left}px`, top: `${top}px`, width: `${wide}px` });
      Object.assign(button, { className: `tag ${kind}`, title: `Track ${track}`, onclick: () => this.select({ run, track }) });
      if (!button.textContent) button.textContent = track;
    });
  }

  // Each tag takes the first free place beside, or else below, the newest end of its trail.
  placeTags(width, height) {
    const { scene, selection, alarms } = this.run, placed = [], alarmed = new Set(alarms.map(keyOf));
    const wanted = scene.trails.toSorted((a, b) => a.ended - b.ended || a.run - b.run || a.track - b.track);
    for (const trail of wanted) {
      const at = Math.min(trail.points.at(-1)[0], scene.until), x = this.x(placeAt(trail, at));
      const y = trail.ended || this.y(at) > 2 * TAG_PX ? this.y(at) : 0, wide = 10 + 8 * String(trail.track).length;
      if (x < 0 || x > width || placed.length >= MAX_TAGS) continue;
      const spots = Array.from({ length: 24 }, (_, index) => ({
        left: index % 2 ? x - wide - 6 : x + 6,
        top: Math.min(Math.max(y - TAG_PX / 2, 0), height - TAG_PX) + (index >> 1) * (TAG_PX + 1),
      }));
      const spot = spots.find(({ left, top }) => left >= 0 && left + wide <= width && top + TAG_PX <= height
        && !placed.some(other => Math.abs(other.top - top) < TAG_PX && left < other.left + other.wide + 1 && other.left < left + wide + 1));
      const kind = [alarmed.has(keyOf(trail)) ? "alarm" : trail.ended && "ended", keyOf(trail) === keyOf(selection) && "selected"];
      if (spot) placed.push({ ...spot, x, y, wide, run: trail.run, track: trail.track, kind: kind.filter(Boolean).join(" ") });
    }
    return placed;
  }

  paintSelection(ctx, cell, height) {
    const { at, place } = this.run.selection;
    if (place == null) return;
    const wide = Math.max(this.x(place + cell) - this.x(place), 12);
    Object.assign(ctx, { strokeStyle: SKY, lineWidth: 2 });
    ctx.strokeRect(this.x(place) - wide / 2, ...(at == null ? [-2, wide, height + 4] : [this.y(at) - 6, wide, 12]));
  }

  // The track whose body is nearest the point, or else the point.
  pointedAt(left, top) {
    const { plot } = this, { scene } = this.run, at = plot.posToVal(top, "y"), place = plot.posToVal(left, "x");
    const perPixel = (scene.shown[1] - scene.shown[0]) / plot.over.clientWidth;
    let found = null, least = 1;
    for (const trail of scene.trails) {
      const newest = trail.points.at(-1)[0], then = Math.min(Math.max(at, trail.points[0][0]), newest);
      // A track's last second or two are not in its trail yet.
      const late = !trail.ended && at > newest && at < newest + 2.5 ? 0 : Math.abs(this.y(then) - top);
      const half = Math.max(trail.length, scene.shown[2]) / 2 / perPixel + SNAP_PX;
      const distance = Math.hypot((this.x(placeAt(trail, then)) - left) / half, late / SNAP_PX);
      if (distance < least) [found, least] = [trail, distance];
    }
    if (found) return { run: found.run, track: found.track };
    const reach_s = SNAP_PX * scene.span_s / plot.over.clientHeight;
    const isNow = this.run.going && this.timeline.until == null && top <= SNAP_PX;
    return { at, place, reach_s, reach: SNAP_PX * perPixel, isNow };
  }

  dragged() {
    const { plot } = this, { left, width } = plot.select;
    if (!width || !this.run.scene) return;
    const ends = [left, left + width].map(x => plot.posToVal(x, "x"));
    plot.setSelect({ width: 0, height: 0 }, false);
    [$("near").value, $("far").value] = ends.map(place => fixed(Math.max(place, 0)));
    this.zoomTo(...ends);
  }

  zoomTo(near, far) {
    const [low, high, cell] = this.run.scene.swath, wide = Math.max(far - near, 4 * cell);
    const first = Math.min(Math.max((near + far - wide) / 2, low), high - wide);
    this.timeline.showRange(wide >= high - low ? null : [first, first + wide]);
  }

  showReadout() {
    const { left, top } = this.plot?.cursor ?? {}, { scene } = this.run;
    if (!this.isShown) return;
    if (!scene || !(left >= 0)) return setText("readout", HINT);
    const place = fixed(this.plot.posToVal(left, "x"));
    setText("readout", `${scene.shown[3] ? `${place} m` : `cell ${place}`} at ${timeText(this.run, this.plot.posToVal(top, "y"))}`);
  }

  pressed(event) {
    const { plot, timeline } = this, { scene } = this.run, { clientWidth: width, clientHeight: height } = plot.over;
    if (!scene || event.ctrlKey || event.metaKey || event.altKey) return;
    const [near, far, cell] = scene.shown, { left, top } = plot.cursor.left >= 0 ? plot.cursor : { left: width / 2, top: 2 };
    const step = event.shiftKey ? 10 : 1, across = step * Math.max(width * cell / (far - near), COLUMN_PX);
    const move = (right, down) => {
      const beyond = left + right < 0 || left + right > width, shift = Math.sign(right) * (far - near) / 4;
      if (beyond && timeline.zoom) this.zoomTo(near + shift, far + shift);
      plot.setCursor({ left: Math.min(Math.max(left + right, 1), width - 1), top: Math.min(Math.max(top + down, 1), height - 1) });
    };
    const zoom = factor => {
      const place = plot.posToVal(left, "x");
      this.zoomTo(place - factor * (place - near), place + factor * (far - place));
    };
    const act = {
      ArrowLeft: () => move(-across, 0), ArrowRight: () => move(across, 0),
      ArrowUp: () => move(0, -4 * step), ArrowDown: () => move(0, 4 * step),
      "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: () => timeline.showRange(null),
      PageUp: () => timeline.scroll(0.5), PageDown: () => timeline.scroll(-0.5), Home: () => timeline.moveTo(null),
      " ": () => timeline.togglePause(), Enter: () => this.select(this.pointedAt(left, top)),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }
}

function placeAt({ points }, at) {
  const after = points.findIndex(([time]) => time >= at);
  if (after <= 0) return points.at(after)[1];
  const [[start, from], [stop, to]] = [points[after - 1], points[after]];
  return from + (to - from) * (at - start) / (stop - start);
}
