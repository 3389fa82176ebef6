// The alarms that stand, and their tone.

import { timeText } from "./clock.js";
import { $, element, fillList, onPress, setText } from "./common.js";
import { order, tell } from "./controls.js";

const BEEP_MS = 1200;
// Those acknowledged while the console's server could not be told. They return when it does.
const silenced = new Set();

export function setUpTone() {
  // A browser keeps a page silent until it has been touched.
  const audio = new AudioContext();
  audio.onstatechange = () => $("sound").hidden = audio.state === "running";
  audio.onstatechange();
  addEventListener("click", () => audio.resume());
  addEventListener("keydown", () => audio.resume());
  setInterval(() => {
    if ($("alarms").hidden || audio.state !== "running") return;
    const tone = new OscillatorNode(audio, { frequency: 880 });
    tone.connect(audio.destination);
    tone.start();
    tone.stop(audio.currentTime + 0.3);
  }, BEEP_MS);
}

export const forgetSilenced = () => silenced.clear();

export function showAlarms(run, showAlarm) {
  const standing = run.alarms.filter(each => !silenced.has(each.alarm));
  // Only those on the screen: one that is raised meanwhile must still be seen.
  const acknowledge = async alarms => {
    const numbers = alarms.map(each => each.alarm);
    if (!(await order({ command: "ack", alarms: numbers })).unheard) return;
    for (const number of numbers) silenced.add(number);
    tell("Silenced in this page only: the console's server did not answer", "refused");
    showAlarms(run, showAlarm);
  };
  $("alarms").hidden = !standing.length;
  $("ack").hidden = standing.length < 2;
  setText("ack", `Acknowledge all ${standing.length}`);
  onPress($("ack"), () => acknowledge(standing));
  // A new one goes last, so that no button moves under the pointer.
  const make = () => element("li", "", element("span"), element("button", "show", "Show"), element("button", "ack", "Acknowledge"));
  fillList($("standing"), standing, each => each.alarm, make, ({ children: [text, show, ack] }, alarm) => {
    const words = `ALARM ${alarm.alarm} · ${timeText(run, alarm.at)} · ${alarm.reason}`;
    if (text.textContent !== words) text.textContent = words;
    show.disabled = alarm.at == null;
    onPress(show, () => showAlarm(alarm));
    onPress(ack, () => acknowledge([alarm]));
  });
}
