// A model's questions, by theme. Only the chosen profile's are shown, and only those shown are sent.

import { element, fill } from "./dom.js";
import { Field } from "./fields.js";
import { readable } from "./wording.js";

const UNLIMITED = { min: null, max: null };
const CASE_ID = {
  ...UNLIMITED,
  name: "id",
  label: "Case reference",
  hint: "For the printout and the audit log. Never a name.",
  placeholder: "None",
};
const BASE_RATE = {
  ...UNLIMITED,
  name: "base_rate",
  type: "number",
  label: "Base rate, in percent",
  hint: "If the outcome is more or less common among your cases than in the model's population",
  placeholder: "The model's",
};

export class Form {
  #model;
  #choosers;
  #groups = [];
  caseId = new Field(CASE_ID);
  #baseRate = new Field(BASE_RATE);

  constructor(model, container) {
    this.#model = model;
    this.#choosers = Object.keys(model.profiles[0].profile);
    this.fields = new Map();
    const themes = new Map([["Start here", []]]);
    const otherTheme = model.features.some(({ used, theme }) => used && theme) ? "Other questions" : "Questions";
    for (const feature of model.features.filter(({ used }) => used)) {
      const chooses = this.#choosers.includes(feature.name);
      const field = new Field(chooses ? { ...feature, open: false, hint: "Decides which questions follow" } : feature);
      const theme = chooses ? "Start here" : readable(feature.theme ?? otherTheme);
      if (!themes.has(theme)) themes.set(theme, []);
      themes.get(theme).push(field);
      this.fields.set(feature.name, field);
    }
    const optional = model.classes.length === 2 ? [this.caseId, this.#baseRate] : [this.caseId];
    for (const [title, fields] of [...themes, ["Optional", optional]]) {
      const legend = element("legend", {}, element("h3", {}, title));
      const fieldset = element(
        "fieldset",
        { class: "panel" },
        legend,
        fields.map((field) => field.element),
      );
      this.#groups.push({ fields, fieldset });
    }
    fill(
      container,
      this.#groups.map(({ fieldset }) => fieldset),
    );
  }

  /** Brings the form into line with its answers, and gives the case as it stands. */
  read() {
    const profile = this.#model.profiles.find((one) =>
      this.#choosers.every((name) => one.profile[name] === this.fields.get(name).value),
    );
    const used = new Set([...this.#choosers, ...(profile?.used ?? [])]);
    const required = new Set([...this.#choosers, ...(profile?.required ?? [])]);
    for (const [name, field] of this.fields) {
      field.element.hidden = !used.has(name);
      field.refresh(required.has(name));
    }
    for (const field of [this.caseId, this.#baseRate]) field.refresh(false);
    for (const { fields, fieldset } of this.#groups) fieldset.hidden = fields.every((field) => field.element.hidden);

    const shown = this.#all().filter((field) => this.fields.get(field.name) === field && used.has(field.name));
    const given = shown.filter((field) => field.value !== undefined);
    const percent = this.#baseRate.value;
    const faults = new Map(shown.filter((field) => field.isUnfinished).map((field) => [field, "Finish or clear it."]));
    if (percent !== undefined && !(percent >= 0.001 && percent <= 99.999)) {
      faults.set(this.#baseRate, "Must be a number from 0.001 to 99.999.");
    }
    return {
      case: { id: this.caseId.value, answers: Object.fromEntries(given.map((field) => [field.name, field.value])) },
      baseRate: percent === undefined || faults.has(this.#baseRate) ? undefined : percent / 100,
      progress: profile ? `${given.length} of ${shown.length}` : "",
      missing: shown.filter((field) => required.has(field.name) && field.value === undefined && !faults.has(field)),
      hasTyped: given.some((field) => field.isTyped),
      faults,
    };
  }

  /** The field that one of the service's errors is about. */
  fieldOf({ field }) {
    return this.fields.get(field) ?? (field === "id" ? this.caseId : undefined);
  }

  /** The field and label of an explanation's feature, which may be a part of a date, such as `date.hour`. */
  source(name) {
    const whole = this.fields.get(name);
    if (whole) return { field: whole, label: whole.label };
    const [, date, part] = name.match(/^(.*)\.(\w+)$/s);
    return { field: this.fields.get(date), label: `${this.fields.get(date).label} (${part})` };
  }

  annotate(faults, remarks = new Map()) {
    for (const field of this.#all()) field.annotate(faults.get(field), remarks.get(field));
  }

  /** Takes over what fits of the answers given to another version of the model. */
  adopt(other) {
    for (const [name, field] of this.fields) field.value = other.fields.get(name)?.value;
    this.caseId.value = other.caseId.value;
    if (this.#model.classes.length === 2) this.#baseRate.value = other.#baseRate.value;
  }

  #all() {
    return this.#groups.flatMap(({ fields }) => fields);
  }
}
