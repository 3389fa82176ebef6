// The plan view: north up, with the radar at the origin. Places are metres east and north of it.

import { timeText } from "./clock.js";
import { $, ask, bearingText, duration, element, fillList, fixed, oneAtATime, setText } from "./common.js";
import { LINE_PX, Painter, bearingOf, placeAt } from "./plan_marks.js";
import { keyOf } from "./waterfall.js";

const SNAP_PX = 14, DRAG_PX = 5, MARGIN_PX = 34, TAG_GAP_PX = 13, MAX_TAGS = 60;
const MOST_PX_PER_M = 4, MAX_NAME = 20;
const HINT = "Drag pans; Shift-drag marks a sector";

export class PlanView {
  // Until the operator zooms or pans, the view is fitted to all the water that has been watched.
  view = { east: 0, north: 0, scale: 0.1 };
  isFitted = true;
  watched = new Set();
  spots = new Map();

  constructor(run, timeline, select) {
    Object.assign(this, { run, timeline, select, box: $("plan"), canvas: $("plan-canvas") });
    this.refresh = oneAtATime(() => this.fetch());
    new ResizeObserver(() => this.draw()).observe(this.box);
    const { canvas, box } = this;
    canvas.onpointerdown = event => this.pressed(event);
    canvas.onpointermove = event => this.moved(event);
    canvas.onpointerup = event => this.released(event);
    canvas.onpointercancel = () => this.drag = null;
    canvas.onpointerleave = () => setText("readout", HINT);
    box.addEventListener("wheel", event => {
      event.preventDefault();
      this.zoom(2 ** (-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 250, 0.5)), this.pixelOf(event));
    }, { passive: false });
    box.addEventListener("keydown", event => event.target === box && this.typed(event));
    $("plan-in").onclick = () => this.zoom(2);
    $("plan-out").onclick = () => this.zoom(0.5);
    $("plan-fit").onclick = () => this.refit();
  }

  get isShown() {
    return !this.box.hidden;
  }

  async fetch() {
    const { scene } = this.run;
    if (!scene || !this.isShown) return;
    const plan = await ask("plan", { until: scene.until, span_s: scene.span_s, chart_key: this.plan?.chart_key });
    if (plan === undefined) return;
    if (plan) plan.chart ??= this.plan.chart;
    if (String([plan?.site, plan?.swath_m]) !== String([this.plan?.site, this.plan?.swath_m])) this.watched.clear();
    for (const [first, width] of plan?.arcs ?? []) {
      for (let degree = Math.floor(first); degree <= Math.ceil(first + width); degree++) this.watched.add(degree % 360);
    }
    this.plan = plan;
    this.draw();
  }

  pixel([east, north]) {
    const { view, box } = this;
    return [box.clientWidth / 2 + (east - view.east) * view.scale, box.clientHeight / 2 - (north - view.north) * view.scale];
  }

  place([x, y]) {
    const { view, box } = this;
    return [view.east + (x - box.clientWidth / 2) / view.scale, view.north - (y - box.clientHeight / 2) / view.scale];
  }

  pixelOf({ clientX, clientY }) {
    const { left, top } = this.box.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  // The radar is in the picture too, unless that would make the water much smaller.
  fit() {
    const { plan, box } = this, bearings = this.watched.size ? [...this.watched] : [0, 90, 180, 270];
    const water = bearings.flatMap(bearing => plan.swath_m.map(range => placeAt(range, bearing)));
    const [whole, close] = [[[0, 0], ...water], water].map(places => {
      const [easts, norths] = [0, 1].map(axis => places.map(place => place[axis]));
      const [west, east, south, north] = [easts, norths].flatMap(values => [Math.min(...values), Math.max(...values)]);
      const scale = Math.min(Math.max(box.clientWidth - 4 * MARGIN_PX, 40) / (east - west), Math.max(box.clientHeight - 2 * MARGIN_PX, 40) / (north - south));
      return { east: (west + east) / 2, north: (south + north) / 2, scale: Math.min(scale, MOST_PX_PER_M) };
    });
    this.view = whole.scale > 0.75 * close.scale ? whole : close;
  }

  refit() {
    this.isFitted = true;
    this.draw();
  }

  zoom(factor, pixel = [this.box.clientWidth / 2, this.box.clientHeight / 2]) {
    if (!this.plan) return;
    const before = this.place(pixel), least = 30 / this.plan.swath_m[1];
    this.view.scale = Math.min(Math.max(this.view.scale * factor, least), MOST_PX_PER_M);
    const after = this.pixel(before);
    this.pan(pixel[0] - after[0], pixel[1] - after[1]);
  }

  pan(right, down) {
    this.view.east -= right / this.view.scale;
    this.view.north += down / this.view.scale;
    this.isFitted = false;
    this.draw();
  }

  // Brings a track that was chosen elsewhere into sight.
  reveal(selection) {
    const track = this.isShown && this.plan?.tracks.find(each => keyOf(each) === keyOf(selection));
    if (!track) return;
    const [x, y] = this.pixel(track.trail.at(-1)), { clientWidth: width, clientHeight: height } = this.box;
    if (!this.isFitted && (x < 0 || y < 0 || x > width || y > height)) this.pan(width / 2 - x, height / 2 - y);
  }

  draw() {
    const { plan, canvas, run } = this, { clientWidth: width, clientHeight: height } = this.box;
    if (!this.isShown || !width || !height) return;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    setText("plan-note", plan ? plan.chart.note : plan === null ? "There is no plan of this time, since the stream gave no bearing or no range axis." : "");
    $("plan-fit").disabled = this.isFitted;
    if (!plan) return $("plan-tags").replaceChildren();
    if (this.isFitted) this.fit();
    plan.ages_s.forEach((age, band) => setText(`age-${band}`, duration(age)));
    const ctx = canvas.getContext("2d");
    ctx.scale(devicePixelRatio, devicePixelRatio);
    const painter = new Painter(ctx, place => this.pixel(place), this.view.scale, width, height);
    const isNow = run.going && this.timeline.until == null;
    painter.water(plan);
    painter.chart(plan.chart);
    const edge = [...this.watched].find(degree => !this.watched.has((degree + 359) % 360));
    painter.grid(plan.swath_m, this.place([width / 2, height / 2]), edge);
    if (isNow && plan.scanning && run.status.header?.bearing_deg != null) painter.beam(run.status.header.bearing_deg, plan.swath_m);
    if (this.sector) painter.sector(...this.sector);
    painter.traffic(plan, keyOf(run.selection), keyOf);
    painter.writeLabels(this.showTags(painter));
    document.body.classList.toggle("vessels", plan.vessels.length > 0 || plan.tracks.some(track => track.ais));
  }

  // Each tag takes the first free place around its mark. Those that matter most choose first.
  // Returns the places that are then taken.
  showTags(painter) {
    const { plan, run } = this, matched = new Set(plan.tracks.filter(each => !each.ended).map(each => each.mmsi));
    const alarmed = new Set(this.timeline.until == null ? run.alarms.map(keyOf) : plan.tracks.filter(each => each.alarmed).map(keyOf));
    const tracks = plan.tracks.map(track => {
      const words = track.ais === "unmatched" ? "NO AIS" : track.bird ? "bird" : shortName(track);
      const kinds = [alarmed.has(keyOf(track)) ? "alarm" : track.ended ? "ended" : track.ais, keyOf(track) === keyOf(run.selection) && "selected"];
      const rank = kinds[1] ? 0 : { alarm: 1, unmatched: 2, ended: 5 }[kinds[0]] ?? 3;
      return { key: keyOf(track), track, course_deg: track.course_deg, rank, kind: kinds.filter(Boolean).join(" "), text: `${kinds[0] === "alarm" ? "⚠ " : ""}${track.track} ${words}`.trim(), at: this.pixel(track.trail.at(-1)) };
    });
    const vessels = plan.vessels.filter(each => !matched.has(each.mmsi))
      .map(vessel => ({ key: vessel.mmsi, course_deg: vessel.course_deg, rank: 4, kind: "vessel", text: shortName(vessel), at: this.pixel(vessel.place) }));
    const wanted = [...tracks, ...vessels].filter(({ at }) => painter.isInside(at, 0)).sort((a, b) => a.rank - b.rank);
    const taken = wanted.filter(each => each.rank < 5).map(({ at: [x, y] }) => ({ left: x - 7, top: y - 8, wide: 14 })), placed = [];
    const { offsetLeft, offsetTop, offsetWidth } = $("plan-buttons");
    taken.push({ left: offsetLeft, top: offsetTop + 4, wide: offsetWidth }, ...[0, 1, 2].map(row => ({ left: 8, top: 4 + row * LINE_PX, wide: 16 })));
    const ctx = Object.assign(this.canvas.getContext("2d"), { font: "600 12px system-ui, sans-serif", strokeStyle: "#fff8", lineWidth: 1 });
    for (const tag of wanted.slice(0, MAX_TAGS)) {
      const [x, y] = tag.at, wide = Math.ceil(ctx.measureText(tag.text).width) + 8;
      // A tag keeps to the side away from its course vector.
      const down = placeAt(1, tag.course_deg ?? 180)[1] > 0.01 ? 1 : -1;
      const spots = [1, -1, 0, 2, -2, 3, -3].slice(0, tag.rank < 4 ? 7 : 3).flatMap(row =>
        [x + TAG_GAP_PX, x - TAG_GAP_PX - wide].map(left => ({ left, top: y - LINE_PX / 2 + down * row * (LINE_PX + 1), wide })));
      // It stays where it was if it can, and is never nearer to another mark unless it must be.
      const gap = ({ left, top }, at) => Math.hypot(Math.max(left - at[0], at[0] - left - wide, 0), Math.max(top - at[1], at[1] - top - LINE_PX, 0));
      const free = [spots[this.spots.get(tag.key)], ...spots].filter(each => each && painter.isFree(each, taken));
      const spot = free.find(each => wanted.every(other => gap(each, other.at) >= gap(each, tag.at))) ?? free[0];
      if (!spot) continue;
      taken.push(spot);
      placed.push({ ...tag, ...spot, index: spots.indexOf(spot) });
      const end = [spot.left > x ? spot.left : spot.left + wide, spot.top + LINE_PX / 2], clear = 7 / Math.hypot(end[0] - x, end[1] - y);
      ctx.stroke(new Path2D(`M${x + clear * (end[0] - x)} ${y + clear * (end[1] - y)}L${end.join(" ")}`));
    }
    this.spots = new Map(placed.map(({ key, index }) => [key, index]));
    fillList($("plan-tags"), placed, tag => tag.key, tag => element(tag.track ? "button" : "span"), (made, { left, top, wide, text, kind, track }) => {
      Object.assign(made.style, { left: `${left}px`, top: `${top}px`, width: `${wide}px` });
      made.className = `tag ${kind}`;
      if (made.textContent !== text) made.textContent = text;
      if (track) Object.assign(made, { title: `Track ${track.track}`, onclick: () => this.select({ run: track.run, track: track.track }) });
    });
    return taken;
  }

  nearest(items, placeOf, [x, y]) {
    let found = null, least = SNAP_PX;
    for (const item of items) {
      const at = this.pixel(placeOf(item)), distance = Math.hypot(at[0] - x, at[1] - y);
      if (distance < least) [found, least] = [item, distance];
    }
    return found;
  }

  // By its mark, or else by its trail.
  trackAt(pixel) {
    const { tracks } = this.plan, points = tracks.flatMap(track => track.trail.map(place => ({ track, place })));
    return this.nearest(tracks, track => track.trail.at(-1), pixel) ?? this.nearest(points, point => point.place, pixel)?.track;
  }

  pressed(event) {
    if (!this.plan || event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { from: this.pixelOf(event), last: this.pixelOf(event), isSector: event.shiftKey, turned: 0 };
    this.sector = null;
  }

  moved(event) {
    if (!this.plan) return;
    const { drag } = this, pixel = this.pixelOf(event);
    this.showReadout(pixel);
    if (!drag || !(drag.hasMoved ||= Math.hypot(pixel[0] - drag.from[0], pixel[1] - drag.from[1]) > DRAG_PX)) return;
    const { last } = drag;
    drag.last = pixel;
    if (!drag.isSector) return this.pan(pixel[0] - last[0], pixel[1] - last[1]);
    const [from, before, now] = [drag.from, last, pixel].map(each => this.place(each));
    drag.turned += (bearingOf(now) - bearingOf(before) + 540) % 360 - 180;
    const first = (bearingOf(from) + Math.min(drag.turned, 0) + 720) % 360;
    this.sector = [first, Math.min(Math.abs(drag.turned), 359), [from, now].map(place => Math.hypot(...place)).sort((a, b) => a - b)];
    this.draw();
  }

  released(event) {
    const { drag, sector } = this;
    this.drag = null;
    if (sector) {
      [$("first-bearing").value, $("last-bearing").value] = [sector[0], (sector[0] + sector[1]) % 360].map(bearing => fixed(bearing, 1));
      [$("near").value, $("far").value] = sector[2].map(range => fixed(range));
    } else if (drag && !drag.hasMoved) {
      const track = this.trackAt(this.pixelOf(event));
      this.select(track ? { run: track.run, track: track.track } : {});
    }
  }

  clearSector() {
    this.sector = null;
    this.draw();
  }

  showReadout(pixel) {
    const { plan } = this, place = this.place(pixel), range = Math.hypot(...place), bearing = bearingOf(place);
    const vessel = this.nearest(plan.vessels, each => each.place, pixel);
    const arc = range >= plan.swath_m[0] && range <= plan.swath_m[1] && plan.arcs.find(([first, width]) => (bearing - first + 360) % 360 <= width);
    const watched = arc ? `watched within ${duration(plan.ages_s[arc[2]])}` : "NOT WATCHED";
    const words = vessel && [vessel.name, vessel.vessel_type, `MMSI ${vessel.mmsi}`, `fix at ${timeText(this.run, plan.at - vessel.age_s)}`];
    setText("readout", words ? words.filter(Boolean).join(", ") : `${fixed(range)} m, ${bearingText(bearing, 1)}: ${watched}`);
    this.canvas.style.cursor = this.trackAt(pixel) ? "pointer" : "";
  }

  typed(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { timeline } = this, step = event.shiftKey ? 200 : 40;
    const act = {
      ArrowLeft: () => this.pan(step, 0), ArrowRight: () => this.pan(-step, 0), ArrowUp: () => this.pan(0, step), ArrowDown: () => this.pan(0, -step),
      "+": () => this.zoom(2), "=": () => this.zoom(2), "-": () => this.zoom(0.5), 0: () => this.refit(),
      PageUp: () => timeline.scroll(0.5), PageDown: () => timeline.scroll(-0.5), Home: () => timeline.moveTo(null), " ": () => timeline.togglePause(),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  showHint() {
    setText("readout", HINT);
  }
}

function shortName({ name, mmsi }) {
  return name ? name.slice(0, MAX_NAME) : String(mmsi ?? "");
}
