// Figures and times as a person reads them.

const whole = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const currency = { style: /** @type {const} */ ("currency"), currency: "USD" };
const cents = new Intl.NumberFormat("en-US", currency);
const small = new Intl.NumberFormat("en-US", { ...currency, maximumFractionDigits: 4 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** @param {number} number */
export const count = (number) => whole.format(number);

/** @type {(number: number, noun: string, many?: string) => string} */
export const plural = (number, noun, many = `${noun}s`) =>
  `${count(number)} ${number === 1 ? noun : many}`;

/** @param {number} micros */
export function dollars(micros) {
  if (micros > 0 && micros < 100) return "<$0.0001";
  return (micros < 10_000 ? small : cents).format(micros / 1e6);
}

/**
 * Calls without a price make it unknown, or only a lower bound.
 * @param {Pick<Api.Row, "dollars" | "calls" | "unpriced_calls">} row
 */
export function cost(row) {
  if (row.calls && row.unpriced_calls === row.calls) return "unknown";
  return dollars(row.dollars ?? 0) + (row.unpriced_calls ? "+" : "");
}

/** @param {Api.Row} row */
export const volume = (row) =>
  `${plural(row.calls, "call")} · ${compact.format(row.input_tokens + row.output_tokens)} tokens`;

/** @param {Api.Budget} budget */
export function spentOf({ unit, spent, limit, per }) {
  const period = { day: " a day", run: " a run", total: "" }[per];
  return unit === "dollars"
    ? `${dollars(spent)} of ${dollars(limit)}${period}`
    : `${compact.format(spent)} of ${compact.format(limit)} tokens${period}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${compact.format(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * Never "5 minutes ago", which would need a timer to stay true.
 * @param {string} at
 */
export function moment(at) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock.format(date) : `${day.format(date)}, ${clock.format(date)}`;
}

/** @param {string} message */
export const withLocalTimes = (message) =>
  message.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (at) => (Date.parse(at) ? moment(at) : at));

/** @param {string} message */
export const toTheCent = (message) =>
  message.replace(/\$(\d+\.\d{3,})/g, (exact, it) => (it < 0.01 ? exact : cents.format(it)));

/** @param {string} word */
export const words = (word) => word.replaceAll("_", " ");
