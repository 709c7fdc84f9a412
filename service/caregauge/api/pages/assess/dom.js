export const byId = (id) => document.getElementById(id);

/** Strings become text nodes, so no label or answer is ever read as markup. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (name.startsWith("--")) made.style.setProperty(name, value);
    else if (isPresent(value)) made.setAttribute(name, value === true ? "" : value);
  }
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return parent;
}

/** Hides the element when there is nothing to say. The same words are not announced twice. */
export function say(target, text = "") {
  if (target.textContent !== text) target.textContent = text;
  target.hidden = !text;
}

const isPresent = (value) => value !== null && value !== undefined && value !== false;
