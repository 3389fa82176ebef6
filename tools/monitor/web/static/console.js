// The console: frames from the server in, and the page up to date. A frame has only what changed.

import { $, setText } from "./common.js";
import { setUpControls, showControls } from "./controls.js";
import { Look } from "./look.js";
import { historyChart, showDetector, showEvents, showStages, showTracks } from "./panels.js";
import { Waterfall } from "./waterfall.js";

const STALE_MS = 2000, RETRY_MS = 1000;

const run = { tracks: [] };
let socket, selection = {}, heard = performance.now();
const waterfall = new Waterfall(run, select), look = new Look(run), showHistory = historyChart(run);

function say(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function select(what) {
  say(selection = what);
}

function showBanner([level, text]) {
  $("banner").className = $("cover").className = level;
  setText("banner", text);
  setText("cover", text);
  $("cover").hidden = level !== "fault" && run.status?.windows_tested > 0;
  document.body.classList.toggle("stale", level === "fault");
  document.title = level === "fault" ? `⚠ ${text}` : run.status?.alarms.length ? "⚠ ALARM" : "seastare";
}

function show(frame) {
  if ("run" in frame) waterfall.reset();
  const overlays = () => JSON.stringify([run.look?.cell, run.status?.masks, run.status?.zones]);
  const before = overlays();
  Object.assign(run, frame);
  waterfall.add(frame.rows);
  if (frame.rows.length || frame.tracks || overlays() !== before || !waterfall.range) waterfall.draw();
  look.update(frame.look);
  showBanner(run.banner);
  setText("troubles", run.troubles.map(trouble => `⚠ ${trouble}`).join("  "));
  showTracks(run);
  showDetector(run);
  showControls(run);
  if (frame.stages) showStages(run);
  if (frame.events) showEvents(run);
  if (frame.history) showHistory();
}

function connect() {
  const mine = socket = new WebSocket(new URL("pictures", location.href).href.replace(/^http/, "ws"));
  mine.onopen = () => select(selection);
  mine.onmessage = ({ data }) => {
    heard = performance.now();
    show(JSON.parse(data));
    say({ drawn: true });
  };
  mine.onclose = () => setTimeout(connect, RETRY_MS);
}

setInterval(() => {
  const silent = performance.now() - heard;
  if (silent > STALE_MS && !run.banner?.[1].startsWith("ENDED")) showBanner(["fault", `NO CONTACT with the console's server for ${Math.round(silent / 1000)} s`]);
}, 250);

$("tracks").tBodies[0].onclick = ({ target }) => select({ track: Number(target.closest("tr").dataset.track) });
addEventListener("keydown", ({ key }) => key === "Escape" && select({}));
history.replaceState(null, "", location.pathname);  // the token is in a cookie by now
setUpControls(run);
connect();
