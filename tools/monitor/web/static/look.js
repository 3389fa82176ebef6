// The selected cell or track: its spectrogram, range profile, features and chip.

import { $, ORANGE, Raster, SEA, SKY, axis, bytesOf, chart, clipped, element, fillTable, fixed, palette, rangeAxis, setCells, setText } from "./common.js";

const COLUMNS = 256, COLOURS = palette([...SEA, 0xffffff]);

export class Look {
  columns = [];
  raster = new Raster();

  constructor(run) {
    this.run = run;
    this.spectrogram = chart("spectrogram", {
      scales: { x: { time: false, dir: -1 }, y: { auto: false } },
      axes: [axis("Time ago (s)", 22), axis("Doppler (Hz)", 42)],
      hooks: { draw: [plot => this.columns.length && clipped(plot, () => this.raster.paint(plot))] },
    });
    this.profile = chart("profile", {
      scales: { x: { time: false } },
      axes: [axis(() => `Range (${this.range?.unit ?? "m"})`, 22, { space: 60 }), axis("Over median (dB)", 32)],
      series: [{}, { stroke: SKY, points: { show: false } }, { stroke: ORANGE, points: { show: true, size: 7, fill: ORANGE } }],
    }, [[], [], []]);
  }

  update(look) {
    const { status, scales, tracks } = this.run, name = look.track != null ? `Track ${look.track}` : look.cell;
    if (name !== this.name) this.clear(name);
    if (look.cell == null || !status) return;
    this.range = rangeAxis(status.header);
    const gone = look.track != null && !tracks.some(each => each.track === look.track);
    const place = this.range.known ? ` at ${fixed(this.range.at(look.cell))} m` : "";
    setText("look-title", `${look.track != null ? `${name}${gone ? " (ended)" : ""}, cell` : "Cell"} ${look.cell}${place}`);
    setText("spectrogram-title", `Spectrogram, ${scales.spectrum_db.join(" to +")} dB; positive approaches`);
    if (look.columns) this.drawSpectrogram(look, status.header.prf_hz);
    if (look.features) this.drawFeatures(look.features);
    if (look.chip) this.drawChip(look.chip);
  }

  clear(name) {
    this.name = name;
    this.columns = [];
    $("look-parts").hidden = name == null;
    $("chip-part").hidden = true;
    $("spectrogram").dataset.columns = 0;
    this.spectrogram.redraw();
    this.profile.setData([[], [], []]);
    fillTable("features", []);
    setText("verdict", "");
    setText("look-title", "Click a cell or a track to see why it was or was not detected");
  }

  drawSpectrogram({ columns, column_s }, prf) {
    this.columns = [...this.columns, ...columns.map(([slot, shades]) => [slot, bytesOf(shades)])].slice(-COLUMNS);
    const [newest, { length: bins }] = this.columns.at(-1), pixels = this.raster.clear(COLUMNS, bins);
    for (const [slot, shades] of this.columns) {
      const x = COLUMNS - 1 - (newest - slot);
      for (let bin = 0; x >= 0 && bin < bins; bin++) pixels[(bins - 1 - bin) * COLUMNS + x] = COLOURS[shades[bin]];
    }
    this.raster.finish();
    $("spectrogram").dataset.columns = this.columns.length;
    this.spectrogram.batch(plot => {
      plot.setData([[0, COLUMNS * column_s], [null, null]], false);
      plot.setScale("x", { min: 0, max: COLUMNS * column_s });
      plot.setScale("y", { min: -prf / 2, max: prf / 2 });
    });
  }

  drawFeatures({ cell, names, values, clutter, profile, first, score, threshold, masked }) {
    const against = `score ${fixed(score, 1)}, threshold ${fixed(threshold, 1)}`;
    setText("verdict", masked ? "Masked, so not tested"
      : score == null ? "Not tested: the cell is dead, or the window was spoilt"
        : `${score > threshold ? "Detected" : "Not detected"}: ${against}`);
    this.profile.setData([
      profile.map((_, index) => this.range.at(first + index)), profile,
      profile.map((value, index) => first + index === cell ? value : null),
    ]);
    // The clutter's 5 to 95% fills the middle of a gauge. The order settles, so that it can be read.
    this.oddness ??= [];
    const rows = names.map((name, index) => {
      const [low, , high] = clutter?.map(quantile => quantile[index]) ?? [];
      const place = clutter ? (values[index] - (low + high) / 2) / Math.max(high - low, 1e-6) : 0;
      const odd = Math.min(Math.abs(place), 3);
      this.oddness[index] = $("features").rows.length ? 0.97 * this.oddness[index] + 0.03 * odd : odd;
      return { name, value: values[index], place, odd: this.oddness[index] };
    });
    fillTable("features", score == null ? [] : rows.sort((a, b) => b.odd - a.odd), (row, { name, value, place }) => {
      const gauge = element("div", clutter && "gauge");
      gauge.style.setProperty("--at", `${Math.min(Math.max(50 + 30 * place, 2), 98)}%`);
      row.title = name;
      setCells(row, [name, fixed(value, Math.abs(value) < 10 ? 2 : 0), gauge], [0]);
    });
  }

  drawChip({ kind, time_s, shape: [height, width, channels = 1], pixels }) {
    const bytes = bytesOf(pixels), image = new ImageData(width, height);
    for (let index = 0; index < width * height; index++) {
      for (let colour = 0; colour < 3; colour++) image.data[4 * index + colour] = bytes[index * channels + colour % channels];
      image.data[4 * index + 3] = 255;
    }
    Object.assign($("chip"), { width, height }).getContext("2d").putImageData(image, 0, 0);
    $("chip").className = kind === "isar" ? "stretched" : "";
    setText("chip-title", kind === "isar" ? "ISAR: Doppler by range" : `Chip (${kind}), ${fixed(time_s)} s`);
    $("chip-part").hidden = false;
  }
}
