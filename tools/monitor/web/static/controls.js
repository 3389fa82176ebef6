// The operator's orders. Nothing is shown as done until the run says so.

import { $, element, fillList, fixed, onPress, rangeAxis, setText, typedNumber } from "./common.js";

const NOUNS = { zone: "guard zone", mask: "mask" };
const MAX_FILE_BYTES = 2e6;
const onTheirWay = new Set();

export function tell(text, kind = "") {
  $("reply").className = kind;
  setText("reply", text);
  $("undo").hidden = true;
}

export const refuse = reason => tell(`Not done: ${reason}`, "refused");

// Returns the reply. `undo` is the order that reverses this one.
export async function order(command, undo) {
  const body = JSON.stringify(command);
  if (onTheirWay.has(body)) return {};
  onTheirWay.add(body);
  tell("Waiting for the run…");
  let reply;
  try {
    reply = await (await fetch("control", { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
  } catch {
    reply = { refused: "the console's server did not answer", unheard: true };
  }
  onTheirWay.delete(body);
  if (!reply.done) refuse(reply.refused);
  else tell(`Confirmed: ${reply.done}`, /Warning|live on/.test(reply.done) ? "warned" : "");
  if (undo && reply.done && !reply.done.includes("already")) {
    $("undo").hidden = false;
    onPress($("undo"), () => order(undo));
  }
  return reply;
}

function axisOf({ status }) {
  return rangeAxis(status?.header ?? status?.earlier_header ?? { first_range_m: 0, cell_spacing_m: 1 });
}

function spanOrder(run, verb, kind, ends) {
  return { command: `${verb}_${kind}`, [axisOf(run).known ? "range_m" : "cells"]: ends };
}

function addSpan(run, kind, added) {
  const typed = (first, last) => [$(first).value, $(last).value.trim() || $(first).value].map(text => typedNumber(text.replace("°", "")));
  const isBlank = (...ids) => ids.every(id => !$(id).value.trim());
  const isSector = !$("bearing-form").hidden && !isBlank("first-bearing", "last-bearing"), area = {};
  if (isSector) {
    area.bearing_deg = typed("first-bearing", "last-bearing");
    if (area.bearing_deg.some(end => end == null || end < 0 || end > 360)) return refuse("type the sector's bearings clockwise, from 0 to 360, such as 350 and 20");
  }
  if (!(isSector && isBlank("near", "far"))) {
    const [near, far] = area.range_m = typed("near", "far");
    if (near == null || far == null) return refuse(`type where the ${NOUNS[kind]} starts and ends, such as 2,500 and 2,620`);
    if (Math.min(near, far) < 0 || Math.max(near, far) > 1e7) return refuse("a range must be from 0 to 10,000,000");
  }
  if (isUnmatchedOnly(run, `${kind}s`)) area.unmatched_only = true;
  const make = verb => isSector || area.unmatched_only ? areaOrder(verb, kind, area) : spanOrder(run, verb, kind, area.range_m);
  order(make("add"), make("remove")).then(added);
}

const areaOrder = (verb, kind, area) => ({ command: `${verb}_areas`, kind: `${kind}s`, areas: [area] });
const isUnmatchedOnly = (run, kinds) => kinds === "zones" && Boolean(run.ais) && $("unmatched-only").checked;

// The file goes as it is, since the server reads GeoJSON for the command line too.
function addFile(run, kind, file) {
  if (file.size > MAX_FILE_BYTES) return refuse(`${file.name} is over ${MAX_FILE_BYTES / 1e6} MB. Clip it to the radar's water, or simplify it`);
  const reader = new FileReader();
  reader.onload = () => order({ command: "add_file", kind, name: file.name, data: reader.result.split(",")[1] ?? "", unmatched_only: isUnmatchedOnly(run, kind) });
  reader.onerror = () => refuse(`${file.name} could not be read`);
  reader.readAsDataURL(file);
}

export async function saveTracks({ until, span_s }) {
  try {
    const response = await fetch(`tracks.geojson?${new URLSearchParams({ until, span_s })}`);
    if (!response.ok) return refuse((await response.json()).refused);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(element("a"), { href, download: "tracks.geojson" }).click();
    URL.revokeObjectURL(href);
  } catch {
    refuse("the console's server did not answer");
  }
}

// `added` is called once the run has answered an order to add a span or a sector.
export function setUpControls(run, added) {
  $("pfa-form").onsubmit = event => {
    event.preventDefault();
    const pfa = typedNumber($("pfa").value);
    if (pfa == null) refuse("type the false-alarm rate as a number, such as 0.001 or 1e-3");
    else order({ command: "pfa", pfa });
  };
  $("near").addEventListener("keydown", ({ key }) => key === "Enter" && $("far").focus());
  $("far").addEventListener("keydown", ({ key }) => key === "Enter" && tell("Choose Guard, for an alarm in that span, or Mask, to ignore it."));
  onPress($("add-zone"), () => addSpan(run, "zone", added));
  onPress($("add-mask"), () => addSpan(run, "mask", added));
  $("file-kind").onchange = ({ target }) => {
    const kind = target.value;
    target.value = $("file").value = "";
    $("file").onchange = () => $("file").files.length && addFile(run, kind, $("file").files[0]);
    $("file").click();
  };
  onPress($("retrain"), () => order({ command: "retrain" }));
  onPress($("rollback"), () => order({ command: "rollback" }));
}

export function showControls(run) {
  const range = axisOf(run), { status } = run;
  setText("unit", range.unit);
  $("bearing-form").hidden = !range.known || status.header?.bearing_deg == null;
  $("file-kind").hidden = $("bearing-form").hidden || !status.header.site;
  const chips = ["zone", "mask"].flatMap(kind => [...status[`${kind}s`], ...status[`${kind}s_outside`]].map(cells => {
    const ends = cells.map(cell => Math.max(range.at(cell), 0));
    const text = `${NOUNS[kind]} ${ends.map(end => fixed(end)).join("–")} ${range.unit} ✕`;
    return { kind, text, remove: { command: `remove_${kind}`, cells }, undo: spanOrder(run, "add", kind, ends) };
  }).concat(run.areas[`${kind}s`].map(([words, area]) =>
    ({ kind, text: `${NOUNS[kind]} ${words} ✕`, remove: areaOrder("remove", kind, area), undo: areaOrder("add", kind, area) }))));
  fillList($("spans"), chips, chip => chip.text, chip => element("button", chip.kind, chip.text), (button, { kind, remove, undo }) => {
    button.title = `Remove this ${NOUNS[kind]}`;
    onPress(button, () => order(remove, undo));
  });
}
