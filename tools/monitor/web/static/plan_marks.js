// How each thing on the plan is drawn. The report draws the same marks, in report_plan.py.

import { DIM, ORANGE, SKY, YELLOW, bearingText, fixed } from "./common.js";

// From the most lately watched. Water that was not is grey and hatched, like nothing else.
const WATER = ["#17568f", "#113c66", "#0c2540"], UNWATCHED = "#1b1d20", HATCH = "#33373c";
const LAND = "#4a4634", SHORE = "#b3a97c", GREEN = "#3fd6a5", ENDED = "#8793a1";
// A course vector reaches to where its track will be after this long.
const VECTOR_S = 60;
// A fix that is older than this is drawn faint.
const OLD_FIX_S = 200;
const RING_PX = 70, SPOKE_PX = 90, LEAST_BEAM_PX = 2;
export const LINE_PX = 16;
const FONT = "12px system-ui, sans-serif";

const radians = degrees => degrees * Math.PI / 180;
export const placeAt = (range, bearing) => [range * Math.sin(radians(bearing)), range * Math.cos(radians(bearing))];
export const bearingOf = ([east, north]) => (Math.atan2(east, north) * 180 / Math.PI + 360) % 360;

export class Painter {
  // `pixel` turns a place into the page's pixels, of which there are `scale` to a metre.
  constructor(ctx, pixel, scale, width, height) {
    Object.assign(this, { ctx, pixel, scale, width, height, radar: pixel([0, 0]), labels: [] });
    Object.assign(ctx, { font: FONT, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  }

  fill(path, fillStyle) {
    Object.assign(this.ctx, { fillStyle }).fill(path, "evenodd");
  }

  stroke(path, strokeStyle, lineWidth = 1, dashes = []) {
    Object.assign(this.ctx, { strokeStyle, lineWidth }).setLineDash(dashes);
    this.ctx.stroke(path);
    this.ctx.setLineDash([]);
  }

  text(words, [x, y], fillStyle) {
    Object.assign(this.ctx, { fillStyle, strokeStyle: "#0b0f14c0", lineWidth: 3 }).strokeText(words, x, y);
    this.ctx.fillText(words, x, y);
  }

  path(lines) {
    const path = new Path2D();
    for (const line of lines) line.forEach((place, index) => path[index ? "lineTo" : "moveTo"](...this.pixel(place)));
    return path;
  }

  wedge(first, width, [near, far]) {
    const path = new Path2D(), [from, to] = [first, first + width].map(bearing => radians(bearing - 90));
    path.arc(...this.radar, far * this.scale, from, to);
    path.arc(...this.radar, near * this.scale, to, from, true);
    path.closePath();
    return path;
  }

  isInside([x, y], margin) {
    return x >= margin && y >= margin && x <= this.width - margin && y <= this.height - margin;
  }

  water({ arcs, swath_m }) {
    const { ctx, width, height } = this, hatch = new Path2D();
    Object.assign(ctx, { fillStyle: UNWATCHED }).fillRect(0, 0, width, height);
    for (let x = -height; x < width; x += 10) hatch.addPath(new Path2D(`M${x} ${height}l${height} ${-height}`));
    this.stroke(hatch, HATCH);
    for (const [first, wide, band] of arcs.toSorted((a, b) => b[2] - a[2])) {
      const wedge = this.wedge(first, wide, swath_m);
      this.fill(wedge, WATER[band]);
      this.stroke(wedge, WATER[band], radians(wide) * swath_m[1] * this.scale < LEAST_BEAM_PX ? LEAST_BEAM_PX : 0.7);
    }
  }

  chart({ coast, masks, zones }) {
    if (coast) this.fill(this.path(coast.rings), LAND);
    for (const mask of masks) this.fill(this.path(mask.rings), "#8c8c8c90");
    if (coast) this.stroke(this.path([...coast.rings, ...coast.lines]), SHORE);
    for (const { rings, words, top } of zones) {
      this.stroke(this.path(rings), YELLOW, 1.5, [6, 4]);
      if (top) this.labels.push([words, this.pixel([top[0], top[1] + 9 / this.scale]), YELLOW]);
    }
  }

  // Rings are labelled beside the water where that is in sight, and spokes at their far end.
  grid([, far], middle, edge) {
    const { scale, width, height } = this, least = RING_PX / scale, power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find(each => each * power >= least);
    const range = Math.hypot(...middle), half = Math.hypot(width, height) / 2 / scale, last = Math.ceil(far / step) * step;
    const turn = [1, 2, 5, 10].find(each => radians(each) * Math.min(range + half, far) * scale >= SPOKE_PX) ?? 30;
    const along = range * scale < RING_PX ? turn / 2 : (Math.floor(bearingOf(middle) / turn) + 0.5) * turn;
    const lines = new Path2D(), { labels } = this;
    for (let ring = Math.max(Math.ceil((range - half) / step), 1) * step; ring <= Math.min(range + half, last); ring += step) {
      lines.moveTo(this.radar[0] + ring * scale, this.radar[1]);
      lines.arc(...this.radar, ring * scale, 0, 2 * Math.PI);
      const beside = this.pixel(placeAt(ring, edge - 30 / (radians(ring) * scale)));
      const at = this.isInside(beside, 24) ? beside : this.pixel(placeAt(ring, along));
      labels.push([step >= 1000 ? `${fixed(ring / 1000)} km` : `${fixed(ring)} m`, at, DIM]);
    }
    for (let bearing = 0; bearing < 360; bearing += turn) {
      lines.addPath(this.path([[placeAt(Math.min(step, last / 2), bearing), placeAt(last, bearing)]]));
      for (let out = Math.min(last * scale + 18, (range + half) * scale); out > Math.max(last / 2, range - half) * scale; out -= 6) {
        const at = this.pixel(placeAt(out / scale, bearing));
        if (!this.isInside(at, 18)) continue;
        labels.push([bearingText(bearing), at, DIM]);
        break;
      }
    }
    this.stroke(lines, "#ffffff26");
    this.stroke(new Path2D(`M${this.radar[0] - 6} ${this.radar[1]}h12m-6 -6v12`), "#fff", 1.5);
    this.stroke(new Path2D("M16 44V24m-4 6l4 -6l4 6"), "#fff", 1.5);
    this.text("N", [16, 14], "#fff");
  }

  // Last, and only where nothing else is. Each of `taken` is a line of text high.
  writeLabels(taken) {
    this.ctx.font = FONT;
    for (const [words, at, colour] of this.labels) {
      const wide = this.ctx.measureText(words).width, box = { left: at[0] - wide / 2, top: at[1] - LINE_PX / 2, wide };
      if (!this.isFree(box, taken)) continue;
      this.text(words, at, colour);
      taken.push(box);
    }
  }

  isFree({ left, top, wide }, taken) {
    return this.isInside([left, top], 0) && this.isInside([left + wide, top + LINE_PX], 0)
      && !taken.some(other => Math.abs(other.top - top) < LINE_PX && left < other.left + other.wide + 1 && other.left < left + wide + 1);
  }

  beam(bearing, swath) {
    this.stroke(this.path([swath.map(range => placeAt(range, bearing))]), "#a6dcf280");
  }

  sector(first, width, ranges) {
    this.fill(this.wedge(first, width, ranges), "#fff3");
  }

  vector(place, { course_deg, ground_speed_mps }, colour, dashes) {
    if (course_deg == null || !ground_speed_mps) return;
    const [east, north] = placeAt(ground_speed_mps * VECTOR_S, course_deg);
    this.stroke(this.path([[place, [place[0] + east, place[1] + north]]]), colour, 1.5, dashes);
  }

  // `outline` is about the origin, and is turned by `degrees`.
  mark(place, outline, degrees = 0) {
    const path = new Path2D();
    path.addPath(new Path2D(outline), new DOMMatrix().translate(...this.pixel(place)).rotate(degrees));
    return path;
  }

  traffic({ tracks, vessels }, selected, keyOf) {
    const matched = new Set(tracks.filter(each => !each.ended).map(each => each.mmsi));
    for (const vessel of vessels) {
      const { place, station, course_deg, age_s } = vessel, colour = age_s > OLD_FIX_S ? `${GREEN}70` : GREEN;
      const isAid = station === "aid" || station === "virtual";
      if (!matched.has(vessel.mmsi)) this.vector(place, vessel, colour, [4, 3]);
      this.stroke(this.mark(place, isAid ? "M-5 -5h10v10h-10z" : "M0 -12L8 9H-8z", isAid ? 0 : course_deg ?? 0), colour, 1.5, station === "virtual" ? [2, 2] : []);
    }
    for (const track of tracks.toSorted((a, b) => b.ended - a.ended)) {
      const place = track.trail.at(-1), isSelected = keyOf(track) === selected;
      const colour = track.ended ? ENDED : { matched: GREEN, unmatched: ORANGE }[track.ais] ?? "#fff";
      this.stroke(this.path([track.trail]), isSelected ? SKY : track.ended ? ENDED : "#ffffffc0", isSelected ? 3 : 1.5, isSelected ? [] : [1.5, 2.5]);
      if (track.ended) this.stroke(this.mark(place, "M-4 -4l8 8m0 -8l-8 8"), colour, 1.5);
      else this.liveMark(track, place, colour);
      if (isSelected) this.stroke(this.mark(place, "M-13 -6v-7h7M6 -13h7v7M13 6v7h-7M-6 13h-7v-7"), SKY, 2);
    }
  }

  liveMark(track, place, colour) {
    const mark = this.mark(place, track.ais === "unmatched" ? "M0 -9L9 0L0 9L-9 0z" : "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0");
    this.vector(place, track, colour);
    this.fill(mark, track.ais ? colour : "#0b0f14");
    this.stroke(mark, track.ais ? "#0b0f14" : colour, track.ais ? 1 : 2);
  }
}
