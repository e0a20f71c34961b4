// Words for times, numbers and errors.

/** The relay's clock less this browser's, in milliseconds. */
let skew = 0;

/**
 * Takes a reading of the relay's clock. Each is behind by its time on the way, so the highest is the best.
 * @param {string} now @param {boolean} afresh to forget the earlier ones
 */
export function setClock(now, afresh) {
  skew = Math.max(Date.parse(now) - Date.now(), afresh ? -Infinity : skew);
}

/** The relay's time in milliseconds, or a little earlier. */
export const relayTime = () => Date.now() + skew;

/** @param {string} time */
export const secondsUntil = (time) => (Date.parse(time) - relayTime()) / 1000;

/** @param {number} seconds */
function span(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${Math.max(minutes, 1)} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h${minutes % 60 && minutes < 600 ? ` ${minutes % 60} min` : ""}`;
  return `${Math.round(minutes / 1440)} days`;
}

/** @param {string} time */
export const ago = (time) => (secondsUntil(time) > -45 ? "just now" : `${span(-secondsUntil(time))} ago`);

/** @param {string} time */
export const left = (time) => `${secondsUntil(time) < 60 ? "under a minute" : span(secondsUntil(time))} left`;

const clockFormat = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** The time of day, with the date unless it is today's. @param {string} time */
export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? "" : `${dayFormat.format(date)} `) + clockFormat.format(date);
}

/** @param {number} milliseconds */
export function latency(milliseconds) {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** Names a few, and counts the rest. @param {string[]} names */
export const listed = (names) => new Intl.ListFormat("en-GB").format(names.length > 4 ? [...names.slice(0, 3), count(names.length - 3, "other")] : names);

/** @param {(string | false | undefined)[]} parts */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^\p{Ll}+ /u, (word) => word.charAt(0).toUpperCase() + word.slice(1)).replace(/\.?$/, ".");
}
