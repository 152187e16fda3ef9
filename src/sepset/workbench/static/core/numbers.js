// Numbers for people. Only what is impossible reads 0%, and only what is certain 100%.

export function percent(share) {
  if (share === null || share === undefined) return "–";
  if (share <= 0) return "0%";
  if (share >= 1 - 1e-14) return "100%";
  if (share < 0.0001) return "<0.01%";
  if (share > 0.9999) return ">99.99%";
  const isExtreme = Math.min(share, 1 - share) < 0.00995; // What rounds to 1% reads like 1% itself.
  return `${(100 * share).toFixed(isExtreme ? 2 : 1)}%`;
}

export function figure(number, digits = 4) {
  if (number === null || number === undefined) return "–";
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return Number(number.toPrecision(digits)).toExponential();
  return String(size >= 10 ** digits ? Math.round(number) : Number(number.toPrecision(digits)));
}

/** Write a value with enough digits to show its spread. */
export function beside(value, sd) {
  const digits = sd > 0 && value ? 3 + Math.ceil(Math.log10(Math.abs(value) / sd)) : 8;
  return figure(value, Math.min(Math.max(digits, 4), 15));
}

/** Write a number from its natural log, even if it is too small or large for a float. */
export function fromLog(log) {
  if (Math.abs(log) < 700) return figure(Math.exp(log));
  const exponent = Math.floor(log / Math.LN10);
  return `${(10 ** (log / Math.LN10 - exponent)).toFixed(3)}e${exponent}`;
}

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

/** Read a typed number, or return null. A comma is a decimal mark, except where it could group thousands. */
export function typedNumber(text) {
  const plain = text.trim().replace("−", "-");
  if (!/^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(plain) || /^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain)) return null;
  const number = Number(plain.replace(",", "."));
  return Number.isFinite(number) ? number : null;
}
