// Figures as a reader sees them. A possibility is never rounded to none or all.

export const amount = (value) => value.toLocaleString("en");

export function percent(share) {
  return share < 0.001 ? "under 0.1%" : share > 0.999 ? "over 99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** Shares that are read together get one denominator, since 7 in 1,000 looks like more than 3 in 100. */
export const denominator = (...shares) => (Math.min(...shares) < 0.01 ? 1000 : 100);

export function frequency(share, of) {
  const cases = Math.round(share * of);
  if (cases < 1) return `fewer than 1 in ${amount(of)}`;
  return cases < of ? `about ${cases} in ${amount(of)}` : `more than ${of - 1} in ${amount(of)}`;
}

export function range(low, high, of) {
  const [from, to] = [low, high].map((share) => Math.round(share * of));
  if (from === to) return frequency(low, of);
  return `${from || "under 1"} to ${to < of ? to : `over ${of - 1}`} in ${amount(of)}`;
}

export function effect(contribution, scale) {
  const size = Math.abs(contribution);
  if (scale === "probability") {
    return size < 0.0005 ? "slightly" : `${contribution > 0 ? "+" : "−"}${(100 * size).toFixed(1)} points`;
  }
  const factor = Math.exp(size);
  return size < 0.005 ? "slightly" : `odds ${contribution > 0 ? "×" : "÷"}${factor.toFixed(factor < 1.1 ? 2 : 1)}`;
}

/** A column's name, for where the recipe gives no label. */
export const readable = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export function outcome({ outcome: column, classes }) {
  const isPlain = classes.length > 2 || /^(1|yes|true)$/i.test(classes[1]);
  return isPlain ? readable(column) : `${readable(column)}: ${classes[1]}`;
}
