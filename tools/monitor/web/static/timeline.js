// Which part of the history is shown: the latest, as it comes, or any span of the past.

import { CLOCKS, timeText, typedTime } from "./clock.js";
import { $, ask, bytesOf, oneAtATime, setText } from "./common.js";
import { refuse } from "./controls.js";

// A long span changes slowly, so it is redrawn no more than once in a line's time, or in this.
const SLOWEST_MS = 5000;

export class Timeline {
  // With no `until` it follows the latest moment, and with no `zoom` it shows the whole swath.
  until = null;
  zoom = null;
  lines = new Map();

  constructor(run, columns, shown, wentTo) {
    Object.assign(this, { run, columns, shown });
    this.refresh = oneAtATime(() => this.fetch());
    $("pause").onclick = () => this.togglePause();
    $("earlier").onclick = () => this.scroll(-0.5);
    $("later").onclick = () => this.scroll(0.5);
    $("span").onchange = $("mode").onchange = () => this.refresh();
    $("unzoom").onclick = () => this.showRange(null);
    $("go-form").onsubmit = event => {
      event.preventDefault();
      if (!run.scene) return refuse("nothing has been watched yet");
      const at = typedTime(run, $("go").value), { earliest, latest } = run.scene;
      const held = `${timeText(run, earliest, true)} to ${timeText(run, latest, true)}`;
      if (at == null) return refuse(`type a time such as ${timeText(run, latest, false)} or ${timeText(run, earliest, true)}`);
      if (at < earliest - this.span || at > latest + this.span) return refuse(`the history runs from ${held}`);
      this.showTimes(at, at);
      wentTo(this.until);
    };
  }

  get span() {
    return Number($("span").value);
  }

  historyChanged() {
    const { scene } = this.run;
    if (scene && this.until != null && this.until < scene.latest - 2 * this.span - 120) return;
    const wait = scene ? Math.min(1000 * scene.line_s, SLOWEST_MS) - (performance.now() - this.fetchedAt) : 0;
    this.timer ??= setTimeout(() => {
      this.timer = null;
      this.refresh();
    }, wait);
  }

  togglePause() {
    this.moveTo(this.until == null ? this.run.scene?.until : null);
  }

  scroll(spans) {
    const { scene } = this.run;
    if (!scene) return;
    const until = (this.until ?? scene.until) + spans * this.span;
    this.moveTo(until >= scene.latest ? null : Math.max(until, scene.earliest + Math.min(this.span, scene.latest - scene.earliest) / 4));
  }

  moveTo(until) {
    this.until = until;
    this.showState();
    this.refresh();
  }

  // With `start` to `stop` in the middle, and `place` in sight.
  showTimes(start, stop, place) {
    if (1.1 * (stop - start) > this.span) {
      const spans = [...$("span").options].map(option => option.value);
      $("span").value = spans.find(span => span >= 1.1 * (stop - start)) ?? spans.at(-1);
    }
    if (this.zoom && (place < this.zoom[0] || place > this.zoom[1])) this.zoom = null;
    this.moveTo(Math.min((start + stop + this.span) / 2, this.run.scene?.latest ?? Infinity));
  }

  showRange(zoom) {
    this.zoom = zoom;
    this.showState();
    this.refresh();
  }

  showState() {
    const { scene, going } = this.run, paused = this.until != null;
    $("unzoom").hidden = !this.zoom;
    $("pause").classList.toggle("paused", paused);
    setText("pause", !paused ? "Pause" : going ? "Go live" : "Latest");
    $("later").disabled = !paused;
    $("past").hidden = !paused || !scene;
    if (!scene) return;
    setText("past", `THE PAST, until ${timeText(this.run, scene.until, true)}`);
    $("go").placeholder = timeText(this.run, scene.until, false);
    $("go").title = `A time to go to. ${CLOCKS[scene.clock]}`;
  }

  async fetch() {
    const { run, lines } = this, before = run.scene, [near, far] = this.zoom ?? [];
    const following = this.until == null && this.wasFollowing;
    const question = { span_s: this.span, until: this.until, near, far, columns: this.columns(), mode: $("mode").value };
    const scene = await ask("scene", following ? { ...question, key: before?.key, held: before?.until } : question);
    this.fetchedAt = performance.now();
    if (scene === undefined) return;
    this.wasFollowing = question.until == null;
    run.scene = scene;
    if (scene?.key !== before?.key) lines.clear();
    if (scene) {
      const pixels = bytesOf(scene.pixels), { columns, first_line, line_s } = scene;
      for (let line = 0; line * columns < pixels.length; line++) {
        lines.set(first_line + line, pixels.subarray(line * columns, (line + 1) * columns));
      }
      for (const line of lines.keys()) {
        if ((line + 1) * line_s < scene.until - scene.span_s || line * line_s > scene.until) lines.delete(line);
      }
    }
    this.showState();
    this.shown();
  }
}
