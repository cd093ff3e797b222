// The server writes times in UTC. This puts them in the reader's own zone.
import { findAll } from "./dom.js";

const UNITS = [
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];
const relative = new Intl.RelativeTimeFormat("en");
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const date = new Intl.DateTimeFormat("en", { dateStyle: "medium" });

function fromNow(time) {
  const seconds = (time - Date.now()) / 1000;
  if (Math.abs(seconds) > 14 * 86_400) return date.format(time);
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (unit) return relative.format(Math.trunc(seconds / length), unit);
  return seconds > 5 ? "in a moment" : "just now";
}

export function localizeTimes(root) {
  for (const element of findAll("time[datetime]", root)) {
    const time = new Date(element.dateTime);
    element.title = `${date.format(time)}, ${clock.format(time)}`;
    element.textContent = "clock" in element.dataset ? clock.format(time) : fromNow(time);
  }
}
