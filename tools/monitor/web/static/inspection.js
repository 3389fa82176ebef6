// What is selected: a cell as it is now, a moment of the past, or a track with its story.

import { timeText } from "./clock.js";
import { $, ORANGE, Raster, SKY, ask, axis, bytesOf, chart, clipped, element, fillTable, fixed, oneAtATime, rangeAxis, setCells, setText } from "./common.js";

const COLUMNS = 256, PARTS = ["story", "spectrogram", "profile", "feature", "chip"];
const SHADES = [0x05080f, 0x0b1730, 0x14305c, 0x1f5a8f, 0x3f94c4, 0xa6dcf2, 0xffffff];
// A colour for each byte, as ImageData holds them.
const COLOURS = Uint32Array.from({ length: 256 }, (_, value) => {
  const place = value / 256 * (SHADES.length - 1), low = Math.floor(place);
  const [red, green, blue] = [16, 8, 0].map(shift =>
    (SHADES[low] >> shift & 255) * (low + 1 - place) + (SHADES[low + 1] >> shift & 255) * (place - low));
  return 255 << 24 | blue << 16 | green << 8 | red;
});

export class Inspection {
  raster = new Raster();

  constructor(run) {
    this.run = run;
    this.spectrogram = chart("spectrogram", {
      scales: { x: { time: false, dir: -1 }, y: { auto: false } },
      axes: [axis(() => this.spectrogramEnd ?? "", 22), axis("Doppler (Hz)", 42)],
      hooks: { draw: [plot => this.columns?.length && clipped(plot, () => this.raster.paint(plot))] },
    });
    this.profile = chart("profile", {
      scales: { x: { time: false } },
      axes: [axis(() => `Range (${this.inMetres ? "m" : "cells"})`, 22, { space: 60 }), axis("Over median (dB)", 32)],
      series: [{}, { stroke: SKY, points: { show: false } }, { stroke: ORANGE, points: { show: true, size: 7, fill: ORANGE } }],
    }, [[], [], []]);
    this.refreshStory = oneAtATime(() => this.fetchStory());
    this.begin();
  }

  get inMetres() {
    return this.run.scene?.shown[3] ?? true;
  }

  placeText(place) {
    return this.inMetres ? `${fixed(place)} m` : `cell ${fixed(place)}`;
  }

  // Call when the selection has changed.
  begin() {
    const { track, cell, moment } = this.run.selection, any = (track ?? cell ?? moment) != null;
    Object.assign(this, { columns: [], oddness: [], heardLive: false, isOver: false });
    $("spectrogram").dataset.columns = 0;
    $("selection-parts").hidden = $("deselect").hidden = !any;
    $("watch-now").hidden = !(moment?.cell != null && this.run.going);
    for (const part of PARTS) $(`${part}-part`).hidden = true;
    fillTable("features", []);
    setText("verdict", any ? "" : `Click a track for its story${$("plan").hidden ? ", or the picture for that moment. Its top edge is now" : ""}.`);
    setText("selection-title", track != null ? `Track ${track}` : "");
    if (moment) this.showMoment(moment);
    if (track != null) this.refreshStory();
  }

  showMoment(moment) {
    setText("selection-title", `${this.placeText(moment.place)} at ${timeText(this.run, moment.at)}`);
    setText("verdict", moment.verdict);
    const clip = moment.replay ? replayLine(moment.replay) : "No clip holds the pulses of this moment.";
    this.showLines([...moment.notes, clip].map(text => ["", text]));
    this.showKept(moment);
  }

  showKept({ at, place, profile, clip }) {
    if (profile.some(([, decibels]) => decibels != null)) {
      const nearest = profile.reduce((best, each) => Math.abs(each[0] - place) < Math.abs(best[0] - place) ? each : best);
      this.drawProfile(profile, nearest[0], `Echo at ${timeText(this.run, at)}`);
    }
    if (!clip) return;
    this.spectrogramEnd = `Seconds before ${timeText(this.run, clip.stop)}`;
    this.drawSpectrogram(clip, clip.prf_hz, Math.min(clip.columns.at(-1)[0] - clip.columns[0][0] + 1, COLUMNS), "Doppler, from its clip");
  }

  showLines(lines) {
    $("story-part").hidden = false;
    fillTable("story", lines, (row, line) => setCells(row, line, [1]));
  }

  async fetchStory() {
    const { run } = this, selection = run.selection;
    if (selection.track == null || this.isOver && !selection.wantsClip) return;
    const going = run.going && selection.run === run.run;
    const story = await ask("story", { run: selection.run, track: selection.track, going });
    if (selection !== run.selection || story === undefined) return;
    if (!story) return setText("verdict", going ? "Tentative: it has yet to gather the evidence that confirms a track" : "The history does not hold this track");
    setText("verdict", story.verdict);
    this.showLines([...story.lines.map(([at, text]) => [timeText(run, at), text]), ...story.replays.map(each => ["", replayLine(each)])]);
    if (!story.last) return;
    this.isOver = true;
    selection.wantsClip = going && !story.replays.length && run.scene?.latest < story.stop + 60;
    setText("selection-title", `Track ${selection.track} (ended), last observed at ${this.placeText(story.place)}`);
    if (!this.heardLive) return this.showKept(story.last);
    this.spectrogramEnd = "Seconds before it ended";
    this.spectrogram.redraw(false, true);
    setText("profile-title", "Echo as it ended");
  }

  // With each frame's news of the live cell.
  update(news) {
    const { status, selection } = this.run, { track } = selection;
    const mine = track != null ? news.track === track && selection.run === this.run.run : news.cell === selection.cell;
    if (!mine || news.cell == null || !status.header || this.isOver) return;
    const range = rangeAxis(status.header), place = range.known ? ` at ${fixed(range.at(news.cell))} m` : "";
    setText("selection-title", track != null ? `Track ${track}, cell ${news.cell}${place}` : `Cell ${news.cell}${place}, now${status.scanning ? ", on each bearing in turn" : ""}`);
    this.heardLive ||= Boolean(news.columns);
    if (news.columns) {
      this.spectrogramEnd = "Seconds ago";
      this.drawSpectrogram(news, status.header.prf_hz, COLUMNS, status.scanning ? "Doppler at this range, on each bearing in turn" : "Doppler; positive approaches");
    }
    if (news.features) this.drawFeatures(news.features, range);
    if (news.chip) this.drawChip(news.chip);
  }

  drawSpectrogram({ columns, column_s }, prf, width, title) {
    $("spectrogram-part").hidden = false;
    setText("spectrogram-title", title);
    $("spectrogram-title").title = `${this.run.scales.spectrum_db.join(" to +")} dB about the median`;
    this.columns = [...this.columns, ...columns.map(([slot, shades]) => [slot, bytesOf(shades)])].slice(-width);
    const [newest, { length: bins }] = this.columns.at(-1), pixels = this.raster.clear(width, bins);
    for (const [slot, shades] of this.columns) {
      const x = width - 1 - (newest - slot);
      for (let bin = 0; x >= 0 && bin < bins; bin++) pixels[(bins - 1 - bin) * width + x] = COLOURS[shades[bin]];
    }
    this.raster.finish();
    $("spectrogram").dataset.columns = this.columns.length;
    this.spectrogram.batch(plot => {
      plot.setData([[0, width * column_s], [null, null]], false);
      plot.setScale("x", { min: 0, max: width * column_s });
      plot.setScale("y", { min: -prf / 2, max: prf / 2 });
    });
  }

  drawProfile(points, marked, title) {
    $("profile-part").hidden = false;
    setText("profile-title", title);
    this.profile.setData([0, 1].map(index => points.map(point => point[index])).concat([points.map(([place, db]) => place === marked ? db : null)]));
  }

  drawFeatures({ cell, names, words, values, clutter, profile, first, score, threshold, masked }, range) {
    if (this.run.selection.track == null) {
      setText("verdict", masked ? "Masked, so not tested"
        : score == null ? "Not tested: the cell is dead, or the window was spoilt"
          : `${score > threshold ? "Detected" : "Not detected"}: score ${fixed(score, 1)}, threshold ${fixed(threshold, 1)}`);
    }
    this.drawProfile(profile.map((db, index) => [range.at(first + index), db]), range.at(cell), this.run.status.scanning && this.run.selection.track != null ? "Echo when the beam last passed" : "Echo now");
    // The clutter's 5 to 95% fills the middle of a gauge. The order settles, so that it can be read.
    const rows = names.map((name, index) => {
      const [low, , high] = clutter?.map(quantile => quantile[index]) ?? [];
      const place = clutter ? (values[index] - (low + high) / 2) / Math.max(high - low, 1e-6) : 0;
      const odd = Math.min(Math.abs(place), 3);
      this.oddness[index] = 0.97 * (this.oddness[index] ?? odd) + 0.03 * odd;
      return { name, words: words[index], value: values[index], place, odd: this.oddness[index] };
    });
    $("feature-part").hidden = false;
    fillTable("features", score == null ? [] : rows.sort((a, b) => b.odd - a.odd), (row, { name, words, value, place }) => {
      const gauge = element("div", clutter && "gauge");
      gauge.style.setProperty("--at", `${Math.min(Math.max(50 + 30 * place, 2), 98)}%`);
      row.title = `${name} = ${fixed(value, Math.abs(value) < 10 ? 2 : 0)}`;
      setCells(row, [words, gauge], [0]);
    });
  }

  drawChip({ kind, shape: [height, width, channels = 1], pixels }) {
    const bytes = bytesOf(pixels), image = new ImageData(width, height);
    for (let index = 0; index < width * height; index++) {
      for (let colour = 0; colour < 3; colour++) image.data[4 * index + colour] = bytes[index * channels + colour % channels];
      image.data[4 * index + 3] = 255;
    }
    Object.assign($("chip"), { width, height }).getContext("2d").putImageData(image, 0, 0);
    $("chip").className = kind === "isar" ? "stretched" : "";
    setText("chip-title", kind === "isar" ? "ISAR image" : `Image (${kind})`);
    $("chip-part").hidden = false;
  }
}

function replayLine(command) {
  return element("span", "", "Its clip: ", element("code", "", command));
}
