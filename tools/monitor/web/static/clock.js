// Times as they are shown and typed: in UTC, or from the start of a run that has no clock.

const DAY_S = 86400, LONGEST_RECORDING_S = 1e9;
const STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S, 2 * DAY_S];
export const CLOCKS = { radar: "UTC, by the radar's clock", machine: "UTC, by this machine's clock", none: "Time from the start" };

const two = number => String(number).padStart(2, "0");
const iso = at => new Date(1000 * at).toISOString();
export const isDated = (run, at) => run.scene?.clock !== "none" || at > LONGEST_RECORDING_S;

// The date is given unless it is that of the history's latest moment.
export function timeText(run, at, dated) {
  if (at == null) return "earlier";
  if (!isDated(run, at)) {
    const whole = Math.floor(Math.max(at, 0)), minutes = Math.floor(whole / 60);
    return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
  }
  const [day, time] = iso(at).slice(0, -5).split("T");
  return (dated ?? day !== iso(run.scene?.latest ?? Date.now() / 1000).split("T")[0]) ? `${day} ${time}` : time;
}

// A time of day with no date is the latest such time.
export function typedTime(run, text) {
  const typed = text.trim().toUpperCase().replace(/\s*UTC$/, ""), { latest, clock } = run.scene;
  if (clock === "none") {
    return /^\d+(:\d+){0,2}(\.\d+)?$/.test(typed) ? typed.split(":").reduce((sum, part) => 60 * sum + +part, 0) : null;
  }
  const [, day, time = "00:00", zone = "Z"] = typed.match(/^(\d{4}-\d\d-\d\d)?[T ]*(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)? *(Z|[+-]\d\d:\d\d)?$/) ?? [null, "?"];
  const at = Date.parse(`${day ?? iso(latest).slice(0, 10)}T${time.replace(/^\d:/, "0$&")}${zone}`) / 1000;
  if (Number.isNaN(at)) return null;
  return day || at <= latest + 1 ? at : at - DAY_S;
}

// What a uPlot axis needs, to be marked with round times about `space` pixels apart.
export function timeAxis(run, space) {
  return {
    space, incrs: STEPS_S,
    splits(_, __, low, high, step) {
      const first = Math.ceil((isDated(run, low) ? low : Math.max(low, 0)) / step);
      return Array.from({ length: Math.max(Math.floor(high / step) - first + 1, 0) }, (_, index) => (first + index) * step);
    },
    values: (_, splits) => splits.map(at => at % DAY_S || !isDated(run, at) ? timeText(run, at, false) : iso(at).slice(5, 10)),
  };
}
