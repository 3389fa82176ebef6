// The console. The present comes in frames, each with only what changed; the past is asked for.

import { forgetSilenced, setUpTone, showAlarms } from "./alarms.js";
import { $, ask, oneAtATime, rangeAxis, setText } from "./common.js";
import { saveTracks, setUpControls, showControls } from "./controls.js";
import { Inspection } from "./inspection.js";
import { rateChart, setUpTabs, showDetector, showLists, showStages, showTracks } from "./panels.js";
import { PlanView } from "./plan.js";
import { Timeline } from "./timeline.js";
import { Waterfall } from "./waterfall.js";

const STALE_MS = 2000, RETRY_MS = 1000;

const run = { tracks: [], status: {}, alarms: [], selection: {}, pages: {} };
let socket, heard = performance.now(), lastLists, chosenView;
const timeline = new Timeline(run, () => waterfall.columns, showScene, turnAll);
const waterfall = new Waterfall(run, timeline, choose), inspection = new Inspection(run), showRates = rateChart(run);
const plan = new PlanView(run, timeline, select);

const refreshLists = oneAtATime(async () => {
  const lists = await ask("lists", run.pages);
  if (lists !== undefined) run.lists = lists;
  showPast();
});

function say(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

// The run is asked for live data only of a cell, or of a track of its own.
function tellSelection() {
  const { cell, track, run: number } = run.selection;
  say(track != null && number === run.run ? { track } : { cell });
}

function select(selection) {
  run.selection = selection;
  tellSelection();
  inspection.begin();
  waterfall.draw();
  plan.reveal(selection);
  plan.draw();
  showTracks(run, showTrack);
}

function watchCell(cell) {
  if (run.status.header) select({ cell, place: rangeAxis(run.status.header).at(cell) });
}

async function choose({ isNow, ...what }) {
  if (what.track != null) return select(what);
  const before = run.selection, moment = await ask("moment", what);
  if (!moment || run.selection !== before) return;
  if (isNow && moment.cell != null) watchCell(moment.cell);
  else select({ moment, at: moment.at, place: moment.place });
}

function showTrack({ run: number, track, state, start, stop, range_m, cell }) {
  select({ run: number, track });
  const { until, span_s } = run.scene ?? {};
  if (state !== "ended") timeline.moveTo(null);
  else if (start < until - span_s || stop > until) timeline.showTimes(start, stop, range_m ?? cell);
}

function showAlarm({ run: number, track, at, range_m }) {
  select({ run: number, track });
  timeline.showTimes(at, at, range_m ?? NaN);
}

function turn(name, at) {
  run.pages[name] = at;
  refreshLists();
}

function turnAll(at) {
  for (const name of ["tracks", "alarms", "events"]) turn(name, at);
}

function showPast() {
  const lists = JSON.stringify([run.lists, run.pages, run.scene?.clock, Math.floor(run.scene?.latest / 3600)]);
  if (lists !== lastLists) showLists(run, showAlarm, at => timeline.showTimes(at, at), turn);
  lastLists = lists;
  showTracks(run, showTrack);
}

// The plan is the main picture of a scan, until the operator chooses.
function showView() {
  const { scene } = run, isPlan = chosenView ? chosenView === "plan" : Boolean(scene?.scanned && scene.plannable);
  const changed = isPlan !== plan.isShown;
  $("views").hidden = !(scene?.plannable || isPlan);
  $("mixed").hidden = !scene?.scanned;
  $("plan").hidden = $("show-waterfall").ariaPressed = !isPlan;
  $("waterfall").hidden = $("show-plan").ariaPressed = isPlan;
  document.body.classList.toggle("plan", isPlan);
  if (changed) {
    if (isPlan) plan.showHint();
    else waterfall.showReadout();
    if (!Object.keys(run.selection).length) inspection.begin();
  }
  waterfall.draw();
  plan.refresh();
}

function showScene() {
  // Back at the present, the lists are those of the present too.
  if (timeline.until == null && run.wasPaused) turnAll(null);
  run.wasPaused = timeline.until != null;
  showView();
  showRates();
  showPast();
}

function showBanner([level, text]) {
  $("banner").className = level;
  // Once the run is over, its picture is there to be read.
  $("cover").className = `${level}${run.scene && !run.going ? " low" : ""}`;
  setText("banner", text);
  setText("cover", text);
  $("cover").hidden = run.scene ? level !== "fault" || timeline.until != null : level === "ok";
  document.body.classList.toggle("stale", level === "fault");
  document.title = run.alarms.length ? "⚠ ALARM" : level === "fault" ? `⚠ ${text}` : "seastare";
}

function show(frame) {
  const moved = "place" in frame && frame.place !== run.place;
  Object.assign(run, frame);
  if (moved && run.selection.cell != null) select({});
  if ("revision" in frame || "going" in frame) {
    timeline.historyChanged();
    refreshLists();
    inspection.refreshStory();
  }
  inspection.update(frame.inspection);
  showBanner(run.banner);
  setText("troubles", run.troubles.map(trouble => `⚠ ${trouble}`).join("  "));
  showAlarms(run, showAlarm);
  showDetector(run);
  if (frame.tracks || frame.alarms) showTracks(run, showTrack);
  if (frame.status || frame.areas) showControls(run);
  if (frame.status?.scanning) plan.draw();
  if (frame.stages) showStages(run);
}

function connect() {
  const mine = socket = new WebSocket(new URL("pictures", location.href).href.replace(/^http/, "ws"));
  mine.onopen = () => {
    forgetSilenced();
    tellSelection();
  };
  mine.onmessage = ({ data }) => {
    heard = performance.now();
    say({ drawn: true });
    show(JSON.parse(data));
  };
  mine.onclose = () => setTimeout(connect, RETRY_MS);
}

setInterval(() => {
  const silent = performance.now() - heard;
  if (silent > STALE_MS) showBanner(["fault", `NO CONTACT with the console's server for ${Math.round(silent / 1000)} s`]);
}, 250);

$("watch-now").onclick = () => run.status.header && watchCell(Math.max(Math.round(rangeAxis(run.status.header).cell(run.selection.place)), 0));
for (const view of ["plan", "waterfall"]) {
  $(`show-${view}`).onclick = () => {
    chosenView = view;
    showView();
    timeline.refresh();
  };
}
$("plan-save").onclick = () => saveTracks(run.scene);
$("deselect").onclick = () => select({});
addEventListener("keydown", ({ key }) => key === "Escape" && select({}));
history.replaceState(null, "", location.pathname);  // the token is in a cookie by now
setUpControls(run, () => plan.clearSector());
setUpTabs();
setUpTone();
connect();
