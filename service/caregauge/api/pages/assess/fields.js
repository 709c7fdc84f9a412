// One question. Its `value` is undefined while the answer is unknown. The service judges every answer.

import { element, say } from "./dom.js";
import { readable } from "./wording.js";

const MOST_BUTTONS = 5;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// Some keypads have only a comma. "1,500" could mean either, and so is left to be refused.
const DECIMAL_COMMA = /^[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))$/;

let made = 0;

export class Field {
  #control;
  #error;
  #remark;
  #required = element("span", { class: "required", hidden: true }, " required");
  #printed = element("span", { class: "printed" });

  constructor(feature) {
    const id = `field-${++made}`;
    this.name = feature.name;
    this.label = feature.label ?? readable(feature.name);
    this.isTyped = !feature.levels || feature.open || Boolean(feature.extract);
    const control = this.isTyped ? typed : feature.levels.length > MOST_BUTTONS ? list : buttons;
    this.#control = control({ ...feature, levels: feature.levels && inReadingOrder(feature) }, id);
    this.#error = element("p", { id: `${id}-error`, class: "error", hidden: true });
    this.#remark = element("p", { id: `${id}-remark`, class: "remark", hidden: true });
    const { input, extra } = this.#control;
    input.setAttribute("aria-labelledby", `${id}-label`);
    input.setAttribute("aria-describedby", `${id}-error ${id}-remark ${id}-hint`);
    this.element = element(
      "div",
      { class: "field", "data-name": feature.name },
      element(
        "div",
        { class: "question" },
        element(input.id ? "label" : "span", { id: `${id}-label`, for: input.id || null }, this.label),
        this.#required,
        element("small", { id: `${id}-hint` }, feature.hint ?? hint(feature)),
      ),
      input,
      extra,
      this.#printed,
      this.#error,
      this.#remark,
    );
  }

  get value() {
    return this.#control.read();
  }

  set value(value) {
    this.#control.write(value);
  }

  /** A date that is half typed has no value, and must not pass as unknown. */
  get isUnfinished() {
    return Boolean(this.#control.input.validity?.badInput);
  }

  refresh(isRequired) {
    this.#required.hidden = !isRequired;
    this.#control.input.setAttribute("aria-required", isRequired);
    this.#printed.textContent = this.value ?? (this.#control.input.placeholder || "Unknown");
    this.element.classList.toggle("answered", this.value !== undefined);
  }

  annotate(error, remark) {
    say(this.#error, error);
    say(this.#remark, remark);
    this.#control.input.setAttribute("aria-invalid", Boolean(error));
  }

  focus() {
    const { input } = this.#control;
    this.element.scrollIntoView({ block: "center" });
    (input.querySelector("input:checked") ?? input).focus({ preventScroll: true });
  }
}

/** A declared order is kept. Levels that were merely sorted as text would have "10th" before "9th". */
function inReadingOrder({ type, levels }) {
  const folded = levels.map((level) => level.toLowerCase());
  const isSorted = type === "category" && folded.every((level, place) => !place || folded[place - 1] < level);
  return isSorted ? levels.toSorted(new Intl.Collator("en", { numeric: true }).compare) : levels;
}

function choices({ levels }) {
  return [levels.some((level) => /^unknown$/i.test(level)) ? "Not answered" : "Unknown", ...levels];
}

function buttons(feature, id) {
  const texts = choices(feature);
  const radios = texts.map((_, place) => element("input", { type: "radio", name: id, checked: place === 0 }));
  const labels = radios.map((radio, place) => element("label", {}, radio, element("span", {}, texts[place])));
  return {
    input: element("div", { role: "radiogroup", class: "choices" }, labels),
    read: () => feature.levels[radios.findIndex((radio) => radio.checked) - 1],
    write: (value) => (radios[feature.levels.indexOf(value) + 1].checked = true),
  };
}

function list(feature, id) {
  const input = element(
    "select",
    { id },
    choices(feature).map((text) => element("option", {}, text)),
  );
  return {
    input,
    read: () => feature.levels[input.selectedIndex - 1],
    write: (value) => (input.selectedIndex = feature.levels.indexOf(value) + 1),
  };
}

/** A number is typed as text, since a number box reports a slip as empty, and so as unknown. */
function typed(feature, id) {
  const isQuantity = feature.type === "count" || feature.type === "number";
  const isNeverNegative = isQuantity && feature.min !== null && feature.min >= 0;
  const input = element("input", {
    id,
    type: feature.type !== "datetime" ? "text" : feature.parts.includes("hour") ? "datetime-local" : "date",
    class: isQuantity && "quantity",
    inputmode: feature.type === "count" ? "numeric" : isNeverNegative && "decimal",
    list: feature.levels && `${id}-levels`,
    placeholder: feature.placeholder ?? "Unknown",
    spellcheck: "false", // Some browsers check spelling on their maker's servers.
  });
  const suggestions = feature.levels?.map((value) => element("option", { value }));
  return {
    input,
    extra: suggestions && element("datalist", { id: `${id}-levels` }, suggestions),
    read() {
      const text = input.value.trim();
      return !text ? undefined : isQuantity ? quantity(text) : text;
    },
    write: (value) => (input.value = value ?? ""),
  };
}

/** What is no number stays text, for the service to refuse. */
function quantity(text) {
  const plain = DECIMAL_COMMA.test(text) ? text.replace(",", ".") : text;
  return NUMBER.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : text;
}

function hint({ type, min, max, open }) {
  if (open) return "Choose from the list, or type another";
  if (type !== "count" && type !== "number") return "";
  const noun = type === "count" ? "A whole number" : "A number";
  const rounded = (value, roundingMode) =>
    value?.toLocaleString("en", { maximumSignificantDigits: 5, useGrouping: false, roundingMode });
  const [low, high] = [rounded(min, "ceil"), rounded(max, "floor")];
  if (low && high) return `${noun} from ${low} to ${high}`;
  return low ? `${noun}, ${low} or more` : high ? `${noun} up to ${high}` : noun;
}
