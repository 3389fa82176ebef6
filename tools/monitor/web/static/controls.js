// The operator's orders, and the alarm. Nothing is shown as done until the run says so.

import { $, element, fixed, rangeAxis, setText } from "./common.js";

const BEEP_MS = 1200;

async function order(body) {
  $("reply").className = "";
  setText("reply", "Waiting for the run…");
  let reply;
  try {
    const headers = { "Content-Type": "application/json" };
    reply = await (await fetch("control", { method: "POST", headers, body: JSON.stringify(body) })).json();
  } catch {
    reply = { refused: "the console's server did not answer" };
  }
  $("reply").className = reply.done ? "" : "refused";
  setText("reply", reply.done ? `Confirmed: ${reply.done}` : `Not done: ${reply.refused}`);
}

// Orders replace all the masks or zones, which the run reports in cells.
function setSpans(run, kind, spans) {
  const range = rangeAxis(run.status.header);
  const key = `${kind}_${range.known ? "m" : "cells"}`;
  return order({ command: kind, [key]: spans.map(span => span.map(cell => Math.max(+range.at(cell).toFixed(3), 0))) });
}

function numbers(...ids) {
  const values = ids.map(id => Number($(id).value));
  if (values.every(Number.isFinite)) return values;
  $("reply").className = "refused";
  setText("reply", "Not done: type a plain number, such as 2500 or 1e-4");
}

export function setUpControls(run) {
  $("pfa-form").onsubmit = event => {
    event.preventDefault();
    const typed = numbers("pfa");
    if (typed) order({ command: "pfa", pfa: typed[0] });
  };
  $("span-form").onsubmit = event => {
    event.preventDefault();
    const kind = event.submitter.value, typed = numbers("near", "far");
    if (typed && run.status) setSpans(run, kind, [...run.status[`${kind}s`], typed.map(rangeAxis(run.status.header).cell)]);
  };
  $("retrain").onclick = () => order({ command: "retrain" });
  $("rollback").onclick = () => order({ command: "rollback" });
  // Only those on the screen: one that is raised meanwhile must still be seen.
  $("ack").onclick = () => order({ command: "ack", alarms: run.status.alarms.map(each => each.alarm) });

  // A browser keeps a page silent until it has been touched.
  const audio = new AudioContext();
  audio.onstatechange = () => $("sound").hidden = audio.state === "running";
  audio.onstatechange();
  addEventListener("pointerdown", () => audio.resume());
  addEventListener("keydown", () => audio.resume());
  setInterval(() => {
    if ($("alarms").hidden || audio.state !== "running") return;
    const tone = new OscillatorNode(audio, { frequency: 880 });
    tone.connect(audio.destination);
    tone.start();
    tone.stop(audio.currentTime + 0.3);
  }, BEEP_MS);
}

export function showControls(run) {
  const alarms = run.status?.alarms ?? [];
  $("alarms").hidden = !alarms.length;
  setText("alarm-text", `ALARM${alarms.length > 1 ? ` (${alarms.length})` : ""}: `
    + alarms.toReversed().map(each => `${each.reason} (${fixed(each.time_s)} s)`).join("; "));
  if (!run.status) return;
  const range = rangeAxis(run.status.header), shown = JSON.stringify([run.status.zones, run.status.masks, run.run]);
  setText("unit", range.unit);
  if ($("spans").dataset.shown === shown) return;
  $("spans").dataset.shown = shown;
  $("spans").replaceChildren(...["zone", "mask"].flatMap(kind => run.status[`${kind}s`].map((span, index, all) => {
    const button = element("button", kind, `${kind} ${span.map(cell => fixed(range.at(cell))).join("–")} ${range.unit} ✕`);
    button.title = `Remove this ${kind}`;
    button.onclick = () => setSpans(run, kind, all.toSpliced(index, 1));
    return button;
  })));
}
