// How values are put into words.

const formats = new Map();

function formatted(timeS, timeZone, options) {
  const key = JSON.stringify([timeZone, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(undefined, { timeZone, ...options }));
  return formats.get(key).format(timeS * 1000);
}

const HOURS = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
// A room's zone may differ from the reader's, from the next room's, and from its own an hour ago.
const CLOCK = { ...HOURS, timeZoneName: "short" };
const DAY = { weekday: "short", day: "numeric", month: "short" };

export const clock = (timeS, zone) => formatted(timeS, zone, CLOCK);

const HALF_A_YEAR_S = 182 * 86_400;

export function dayAndClock(timeS, zone) {
  const year = Math.abs(Date.now() / 1000 - timeS) > HALF_A_YEAR_S ? "numeric" : undefined;
  return formatted(timeS, zone, { ...DAY, ...CLOCK, year });
}

/** For a line that gives the zone elsewhere. */
export const bareClock = (timeS, zone) => formatted(timeS, zone, HOURS);

export const weekday = (timeS, zone) => formatted(timeS, zone, { weekday: "short" });

export const longDay = (timeS, zone) => formatted(timeS, zone, { ...DAY, weekday: "long" });

/** `date` and the result are YYYY-MM-DD. */
export const daysAfter = (date, days) => new Date(Date.parse(date) + days * 86_400_000).toISOString().slice(0, 10);

export const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && daysAfter(text, 0) === text;

export const longDate = (date) => formatted(Date.parse(date) / 1000, "UTC", { dateStyle: "long" });

export const today = () => new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return minutes ? `${minutes} min` : "under 1 min";
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export const spaced = (name) => name.replaceAll("_", " ");

export const capitalised = (name) => spaced(name).replace(/^./, (letter) => letter.toUpperCase());

export const counted = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

export const percent = (fraction) => `${Math.round(fraction * 100)}%`;

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
