// The tables and figures beside the picture.

import { $, DIM, ORANGE, SKY, YELLOW, axis, chart, clipped, element, fillTable, fixed, rate, setCells, setText } from "./common.js";

const SOURCES = { hrrp: "profile", ship: "image" };
const MARKS = { retrain_triggered: ["T", DIM], model_swapped: ["S", "#fff"], model_rejected: ["R", YELLOW] };
const BAD = /alarm$|gap|fault|failed|rejected|restarted|lost/;

function classOf({ answers, state, stationary }) {
  const parts = answers.map(({ classifier, label, confidence, trained_on }) => element("span", "answer",
    label === "unknown" ? element("span", "unknown", "UNKNOWN") : `${label} ${fixed(100 * confidence)}%`,
    element("small", "", ` ${SOURCES[classifier]}${trained_on === "simulator" ? "*" : ""}`)));
  return element("span", "", state === "tentative" ? "tentative" : stationary ? "stationary" : "", ...parts);
}

export function showTracks({ tracks, look, status }) {
  const inMetres = status?.header.first_range_m != null && status.header.cell_spacing_m != null;
  setText("range-heading", inMetres ? "Range m" : "Cell");
  fillTable("tracks", tracks, (row, track) => {
    row.dataset.track = track.track;
    row.className = `${track.state}${track.alarm ? " alarm" : ""}${track.track === look?.track ? " selected" : ""}`;
    const numbers = [fixed(track.range_m ?? track.cell), fixed(track.speed_mps, 1), fixed(track.age_s)];
    setCells(row, [`${track.alarm ? "⚠ " : ""}${track.track}`, ...numbers, classOf(track)], [4]);
  });
  const simulated = tracks.some(track => track.answers.some(answer => answer.trained_on === "simulator"));
  setText("track-note", !tracks.length ? "No tracks" : simulated ? "* by a simulator-trained model" : "");
}

export function showStages({ stages }) {
  fillTable("stages", stages, (row, stage) => {
    row.className = stage.state;
    const { pulses_per_s, load, delay_s, drops, restarts } = stage, ok = stage.state === "ok";
    setCells(row, [stage.stage, fixed(ok ? pulses_per_s : null), ok ? `${fixed(100 * load)}%` : stage.state,
      fixed(delay_s && 1000 * delay_s), fixed(drops), fixed(restarts)], [0]);
  });
}

export function showEvents({ events }) {
  fillTable("events", events.toReversed(), (row, { time_s, event, reason }) => {
    row.className = BAD.test(event) ? "bad" : "";
    setCells(row, [fixed(time_s, 1), element("span", "", element("b", "", event.replaceAll("_", " ")), ` ${reason}`)], [1]);
  });
}

export function showDetector({ status }) {
  if (!status) return;
  const { header, measured_pfa_interval: interval } = status;
  setText("about", `${fixed(status.time_s)} s · ${fixed(header.cells)} cells at ${fixed(header.prf_hz)} Hz`
    + (header.bearing_deg == null ? "" : ` · bearing ${fixed(header.bearing_deg)}°`));
  setText("rate", `${rate(status.pfa)} set, ` + (interval
    ? `${rate(status.measured_pfa)} measured (95%: ${interval.map(rate).join(" to ")})` : "not yet measured"));
  setText("threshold", `${fixed(status.threshold, 2)}${status.provisional ? " (provisional)" : ""} · scene difficulty `
    + (status.difficulty == null ? "not yet measured" : `${fixed(status.difficulty, 2)} (0 easy, 1 hard)`));
  setText("model", `${status.model}, from the ${status.model_origin}, ${fixed(status.model_age_s)} s in use`);
}

// The set rate, the measured one in its interval, and each trigger (T), swap (S) and rejection (R).
export function historyChart(run) {
  const line = (stroke, more) => ({ stroke, width: 1.5, points: { show: false }, ...more });
  const plot = chart("history", {
    scales: { x: { time: false }, y: { distr: 3 } },
    axes: [axis("Time (s); T trigger, S swap, R rejection", 22),
      axis("Pfa", 40, { space: 12, grid: { show: false }, ticks: { show: false }, values: (_, splits) => splits.map(value => value && /^1e/.test(value.toExponential()) ? value.toExponential() : null) })],
    series: [{}, line(ORANGE, { dash: [5, 4] }), line(SKY), line(SKY, { width: 0 }), line(SKY, { width: 0 })],
    bands: [{ series: [4, 3], fill: "#56b4e930" }],
    hooks: {
      draw: [plot => clipped(plot, (ctx, { top, height }) => {
        Object.assign(ctx, { font: `${11 * devicePixelRatio}px system-ui, sans-serif`, textAlign: "left", textBaseline: "top" });
        for (const { event, time_s } of run.events?.filter(each => each.event in MARKS) ?? []) {
          const x = plot.valToPos(time_s, "x", true), [letter, colour] = MARKS[event];
          ctx.fillStyle = colour;
          ctx.fillRect(x, top, 1, height);
          ctx.fillText(letter, x + 2, top + (letter === "T" ? 0 : 12 * devicePixelRatio));
        }
      })],
    },
  }, [[], [], [], [], []]);
  // A rate of zero has no place on a log axis, so it is drawn at a tenth of the set rate.
  return () => plot.setData([0, 1, 2, 3, 4].map(column => run.history.map(point =>
    column && point[column] != null ? Math.max(point[column], point[1] / 10) : point[column])));
}
