// The operator's orders. Nothing is shown as done until the run says so.

import { $, element, fillList, fixed, onPress, rangeAxis, setText, typedNumber } from "./common.js";

const NOUNS = { zone: "guard zone", mask: "mask" };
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

function addSpan(run, kind) {
  const [near, far] = [$("near").value, $("far").value.trim() || $("near").value].map(typedNumber);
  if (near == null || far == null) return refuse(`type where the ${NOUNS[kind]} starts and ends, such as 2,500 and 2,620`);
  if (Math.min(near, far) < 0 || Math.max(near, far) > 1e7) return refuse("a range must be from 0 to 10,000,000");
  order(spanOrder(run, "add", kind, [near, far]), spanOrder(run, "remove", kind, [near, far]));
}

export function setUpControls(run) {
  $("pfa-form").onsubmit = event => {
    event.preventDefault();
    const pfa = typedNumber($("pfa").value);
    if (pfa == null) refuse("type the false-alarm rate as a number, such as 0.001 or 1e-3");
    else order({ command: "pfa", pfa });
  };
  $("near").addEventListener("keydown", ({ key }) => key === "Enter" && $("far").focus());
  $("far").addEventListener("keydown", ({ key }) => key === "Enter" && tell("Choose Guard, for an alarm in that span, or Mask, to ignore it."));
  onPress($("add-zone"), () => addSpan(run, "zone"));
  onPress($("add-mask"), () => addSpan(run, "mask"));
  onPress($("retrain"), () => order({ command: "retrain" }));
  onPress($("rollback"), () => order({ command: "rollback" }));
}

export function showControls(run) {
  const range = axisOf(run), { status } = run;
  setText("unit", range.unit);
  const chips = ["zone", "mask"].flatMap(kind => [...status[`${kind}s`], ...status[`${kind}s_outside`]].map(cells => {
    const ends = cells.map(cell => Math.max(range.at(cell), 0));
    return { kind, cells, ends, text: `${NOUNS[kind]} ${ends.map(end => fixed(end)).join("–")} ${range.unit} ✕` };
  }));
  fillList($("spans"), chips, chip => chip.text, chip => element("button", chip.kind, chip.text), (button, { kind, cells, ends }) => {
    button.title = `Remove this ${NOUNS[kind]}`;
    onPress(button, () => order({ command: `remove_${kind}`, cells }, spanOrder(run, "add", kind, ends)));
  });
}
