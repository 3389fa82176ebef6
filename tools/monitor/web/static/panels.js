// The tables and figures beside the picture.

import { timeAxis, timeText } from "./clock.js";
import { $, DIM, ORANGE, SKY, YELLOW, axis, bearingText, chart, clipped, duration, element, fillList, fillTable, fixed, onPress, rangeAxis, rate, setCells, setText } from "./common.js";
import { keyOf } from "./waterfall.js";

const SOURCES = { hrrp: "profile", ship: "image", motion: "motion", ais: "AIS" };
const MARKS = { retrain_triggered: ["T", DIM], model_swapped: ["S", "#fff"], model_rejected: ["R", YELLOW] };
const BAD = /alarm$|gap|fault|failed|rejected|restarted|lost|suspended/;
// Slower than this, a course is only noise.
const STILL_MPS = 0.25;
const NAMES = { command: "order", orders_suspended: "warning" };

export function setUpTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  for (const tab of tabs) {
    tab.onclick = () => tabs.forEach(each => {
      each.ariaSelected = each === tab;
      $(each.getAttribute("aria-controls")).hidden = each !== tab;
    });
  }
}

function basisOf({ classifier, basis, doubt, trained_on }) {
  const sources = (basis ?? classifier).split(" ").map(word => SOURCES[word] ?? word);
  return doubt ?? `${sources.join(", ")}${trained_on === "simulator" ? "*" : ""}`;
}

function classOf({ answers, state, stationary, bird, ais, name, mmsi, vessel_type }) {
  const parts = answers.map(answer => element("span", "answer",
    answer.label === "unknown" ? element("span", "unknown", "UNKNOWN") : `${answer.label} ${fixed(100 * answer.confidence)}%`,
    element("small", "", ` ${basisOf(answer)}`)));
  if (ais === "unmatched") parts.unshift(element("span", "answer", element("span", "no-ais", "NO AIS")));
  if (ais === "matched") parts.unshift(element("span", "answer", name || `MMSI ${mmsi}`, element("small", "", answers.length ? "" : ` ${vessel_type?.replaceAll("_", " ") ?? "AIS"}`)));
  return element("span", "", state === "tentative" ? "tentative" : bird ? "bird" : stationary ? "stationary" : "", ...parts);
}

// Until a track has a course, only its speed along the beam is known.
function motionText({ course_deg, ground_speed_mps, speed_mps }) {
  if (ground_speed_mps != null && ground_speed_mps < STILL_MPS) return "still";
  if (course_deg != null) return `${bearingText(course_deg)}  ${fixed(ground_speed_mps, 1)}`;
  return !(Math.abs(speed_mps) >= 0.05) ? "–" : `${speed_mps < 0 ? "opens" : "closes"}  ${fixed(Math.abs(speed_mps), 1)}`;
}

// The tracks of now, then those that have ended, and last the tentative ones, which come and go.
export function showTracks(run, showTrack) {
  const now = run.tracks.map(track => ({ ...track, run: run.run, when: duration(track.age_s) }));
  const current = new Set(now.map(keyOf)), alarmed = new Set(run.alarms.map(keyOf));
  const ended = (run.lists?.tracks ?? []).filter(each => !current.has(keyOf(each)) && (each.ended || !run.going || each.run !== run.run))
    .map(each => ({ ...each.observed, ...each, state: "ended", alarm: alarmed.has(keyOf(each)), when: timeText(run, each.stop) }));
  const tracks = [...now.filter(each => each.state !== "tentative"), ...ended, ...now.filter(each => each.state === "tentative")];
  const scanned = run.scene?.scanned;
  setText("range-heading", `${run.scene?.shown[3] === false ? "Cell" : "Range m"}${scanned ? ", bearing" : ""}`);
  setText("motion-heading", scanned ? "Course, m/s" : "Closing m/s");
  $("tracks").classList.toggle("scanned", Boolean(scanned));
  fillTable("tracks", tracks, (row, track) => {
    row.dataset.track = track.track;
    row.className = `${track.state}${track.alarm ? " alarm" : ""}${keyOf(track) === keyOf(run.selection) ? " selected" : ""}`;
    const numbers = [fixed(track.range_m ?? track.cell), fixed(track.speed_mps, 1), track.when];
    if (scanned) numbers.splice(0, 2, `${numbers[0]}  ${bearingText(track.bearing_deg, 1)}`, motionText(track));
    setCells(row, [`${track.alarm ? "⚠ " : ""}${track.track}`, ...numbers, classOf(track)], [4]);
    onPress(row, () => showTrack(track));
  }, keyOf);
  const simulated = tracks.some(track => track.answers.some(answer => answer.trained_on === "simulator"));
  setText("track-note", !tracks.length ? "No tracks" : simulated ? "* by a simulator-trained model" : "");
}

export function showStages({ stages }) {
  fillTable("stages", stages, (row, stage) => {
    row.className = stage.state;
    const { pulses_per_s, load, delay_s, drops, restarts } = stage;
    setCells(row, [stage.stage, fixed(pulses_per_s), stage.state === "ok" ? `${fixed(100 * load)}%` : stage.state,
      fixed(delay_s && 1000 * delay_s), fixed(drops), fixed(restarts)], [0]);
  });
  const troubled = stages.some(stage => stage.state === "silent" || stage.drops || stage.restarts);
  setText("stage-tab", troubled ? "Stages ⚠" : "Stages");
}

// `turn` is given a list's name, and the time that it is to go back from, or null for the latest.
export function showLists(run, showAlarm, showTime, turn) {
  const { events = [], alarms = [], tracks = [], page_rows } = run.lists ?? {};
  fillTable("events", events, (row, { at, kind, reason }) => {
    row.className = BAD.test(kind) ? "bad" : "";
    setCells(row, [timeText(run, at), element("span", "", element("b", "", NAMES[kind] ?? kind.replaceAll("_", " ")), ` ${reason}`)], [1]);
    onPress(row, () => showTime(at));
  }, ({ at, kind, reason }) => `${at} ${kind} ${reason}`);
  fillTable("alarm-log", alarms, (row, alarm) => {
    const answer = alarm.acknowledged_at == null ? "not acknowledged" : `acknowledged ${timeText(run, alarm.acknowledged_at)}`;
    row.className = alarm.acknowledged_at == null ? "bad" : "";
    setCells(row, [timeText(run, alarm.at), element("span", "", element("b", "", `alarm ${alarm.alarm}`), ` ${alarm.reason}; ${answer}`)], [1]);
    onPress(row, () => showAlarm(alarm));
  }, ({ run, alarm }) => `${run}/${alarm}`);
  for (const [name, rows] of Object.entries({ track: tracks, alarm: alarms, event: events })) {
    const oldest = rows.at(-1)?.at ?? rows.at(-1)?.stop, from = run.pages[`${name}s`];
    // A page's last time is the next one's first, unless the whole page shares it.
    const earlier = rows.length === page_rows && ["Earlier", oldest === from ? oldest - 1e-3 : oldest];
    const buttons = [earlier, from != null && ["Latest", null]].filter(Boolean);
    fillList($(`${name}-pages`), buttons, ([text]) => text, ([text]) => element("button", "", text),
      (button, [, at]) => onPress(button, () => turn(`${name}s`, at)));
  }
}

// `which` is "recent", for the last half minute, or "measured", for up to ten minutes.
function measuredText(status, which) {
  const [measured, interval, span, set] = ["pfa", "pfa_interval", "span_s", "set_pfa"].map(name => status[`${which}_${name}`]);
  if (!interval) return "not yet measured";
  const then = set != null && Math.abs(set / status.pfa - 1) > 0.05 ? `, against ${rate(set)} set then` : "";
  return `${rate(measured)} measured in the last ${duration(span)} (95%: ${interval.map(rate).join(" to ")})${then}`;
}

export function showDetector(run) {
  const { status, scene, going } = run, { header } = status;
  const about = header ? [`${fixed(header.cells)} cells at ${fixed(header.prf_hz)} Hz`] : [];
  if (status.scanning) about.push("scanning");
  else if (header?.bearing_deg != null) about.push(`bearing ${fixed(header.bearing_deg)}°`);
  if (scene) about.unshift(`${timeText(run, scene.latest, true)}${scene.clock === "none" ? " from the start" : " UTC"}`);
  setText("about", about.join(" · "));
  setText("rate", !header ? "–" : going ? `${rate(status.pfa)} set; ${measuredText(status, "recent")}` : `${rate(status.pfa)} was set when the run ended`);
  setText("ais", run.ais);
  document.body.classList.toggle("ais", Boolean(run.ais));
  setText("long-rate", going ? measuredText(status, "measured") : "–");
  const threshold = status.scanning ? "by bearing, below" : `${fixed(status.threshold, 2)}${status.provisional ? " (provisional)" : ""}`;
  setText("threshold", !header ? "–" : `${threshold} · scene difficulty `
    + (status.difficulty == null ? "not yet measured" : `${fixed(status.difficulty, 2)} (0 easy, 1 hard)`));
  setText("model", !status.model_origin ? "–" : `${status.model}, from the ${status.model_origin}, ${duration(status.model_age_s)} in use`);
  const zones = going && status.range_zones?.length > 1 ? status.range_zones : [];
  $("range-zones").hidden = !zones.length;
  fillTable("range-zones", zones, (row, zone) => {
    const range = rangeAxis(header), ends = [zone.first_cell, zone.last_cell].map(cell => fixed(range.at(cell)));
    const interval = zone.measured_pfa_interval?.map(rate).join(" to ") ?? "–";
    setCells(row, [`${ends.join("–")} ${range.unit}`, rate(zone.measured_set_pfa), rate(zone.measured_pfa), interval], [0]);
  });
  const sectors = $("detector").hidden ? [] : status.sectors.toSorted((a, b) => a.bearing_deg - b.bearing_deg);
  $("sectors").hidden = !sectors.length;
  fillTable("sectors", sectors, (row, sector) => setCells(row, [
    `${bearingText(sector.bearing_deg, 1)}${sector.short_windows ? " short" : ""}`, `${fixed(sector.threshold, 2)}${sector.provisional ? " provisional" : ""}`,
    rate(sector.measured_pfa), sector.measured_pfa_interval?.map(rate).join(" to ") ?? "–",
  ], [0]));
}

// The set rate, the measured one in its interval, and each trigger (T), swap (S) and rejection (R).
export function rateChart(run) {
  const line = (stroke, more) => ({ stroke, width: 1.5, points: { show: false }, ...more });
  const plot = chart("history", {
    scales: { x: { time: false }, y: { distr: 3 } },
    axes: [axis("Pfa set (dashed) and measured; T trigger, S swap, R rejection", 22, timeAxis(run, 80)),
      axis("Pfa", 40, { space: 12, grid: { show: false }, ticks: { show: false }, values: (_, splits) => splits.map(value => value && /^1e/.test(value.toExponential()) ? value.toExponential() : null) })],
    series: [{}, line(ORANGE, { dash: [5, 4] }), line(SKY), line(SKY, { width: 0 }), line(SKY, { width: 0 })],
    bands: [{ series: [4, 3], fill: "#56b4e930" }],
    hooks: {
      draw: [plot => clipped(plot, (ctx, { top, height }) => {
        Object.assign(ctx, { font: `${11 * devicePixelRatio}px system-ui, sans-serif`, textAlign: "left", textBaseline: "top" });
        for (const { kind, at } of run.scene?.model_events ?? []) {
          const x = plot.valToPos(at, "x", true), [letter, colour] = MARKS[kind];
          ctx.fillStyle = colour;
          ctx.fillRect(x, top, 1, height);
          ctx.fillText(letter, x + 2, top + (letter === "T" ? 0 : 12 * devicePixelRatio));
        }
      })],
    },
  }, [[], [], [], [], []]);
  // A rate of zero has no place on a log axis, so it is drawn at a tenth of the set rate.
  return () => {
    const rates = run.scene?.rates ?? [];
    plot.setData([0, 1, 2, 3, 4].map(column => (rates.length > 1 ? rates : []).map(point =>
      column && point[column] != null ? Math.max(point[column], point[1] / 10) : point[column])));
  };
}
