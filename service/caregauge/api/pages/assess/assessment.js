// One case, scored again whenever its answers change.

import { byId, say } from "./dom.js";
import { Form } from "./form.js";
import { markStale, remarks, showGaps, showRefusal, showResult } from "./result.js";
import { Refusal } from "./service.js";

const TYPING_PAUSE_MILLISECONDS = 500;

export class Assessment {
  #service;
  #events;
  #turn = 0;
  #timer;
  #asked;
  #shown;

  /** `events` has `keyRefused(message)` and `versionChanged()`. */
  constructor(service, model, events, earlier) {
    this.#service = service;
    this.#events = events;
    this.model = model;
    this.form = new Form(model, byId("answers"));
    if (earlier) this.form.adopt(earlier.form);
    showBanner(model);
    this.update();
  }

  /** The promoted version is not pinned, or a page left open would go on using one that has been rolled back. */
  get pinnedVersion() {
    return this.model.version === this.model.promoted ? undefined : this.model.version;
  }

  get hasAnswers() {
    return Object.keys(this.form.read().case.answers).length > 0;
  }

  changed(control) {
    // Half of a reference may be another case's, so it reaches the audit log only once its field is left.
    if (this.form.caseId.element.contains(control)) return;
    this.update(control.matches("input:not([type=radio])") ? TYPING_PAUSE_MILLISECONDS : 0);
  }

  update(milliseconds = 0) {
    const state = this.form.read();
    const asked = JSON.stringify([state.case, state.baseRate, [...state.faults.keys()].map(({ name }) => name)]);
    if (asked === this.#asked) return;
    this.#asked = asked;
    byId("progress").textContent = state.progress;
    this.#schedule(state, milliseconds);
  }

  /** Drops the request that is waiting or on its way. */
  stop() {
    this.#turn++;
    clearTimeout(this.#timer);
  }

  #schedule(state, milliseconds) {
    this.stop();
    markStale();
    this.#timer = setTimeout(() => this.#assess(state), milliseconds);
  }

  async #assess(state) {
    // The service would only repeat what is missing, unless there is something typed for it to judge.
    if (state.faults.size || (state.missing.length && !state.hasTyped)) return this.#showGaps(state, state.faults);
    const query = { model: this.model.name, version: this.pinnedVersion, base_rate: state.baseRate, draft: true };
    const turn = this.#turn;
    const reply = await this.#service.assess(query, state.case).catch((refusal) => refusal);
    if (turn !== this.#turn) return;
    if (reply instanceof Refusal) return this.#refused(state, reply);
    if (reply.model.digest !== this.model.digest) return this.#events.versionChanged();
    showBanner({ status: reply.model.status, notice: reply.notice });
    this.form.annotate(state.faults, remarks(this.form, reply.results));
    this.#shown = showResult(this.model, this.form, reply, this.#shown);
  }

  async #refused(state, { code, message, errors, retrySeconds }) {
    if (code === "key_required") return this.#events.keyRefused(message);
    if (code !== "invalid_cases") {
      showRefusal(message, () => this.#schedule(state, 0));
      if (retrySeconds) this.#timer = setTimeout(() => this.#assess(state), 1000 * retrySeconds);
      return;
    }
    const faults = new Map(errors.map((error) => [this.form.fieldOf(error), error.message]));
    for (const field of state.missing) faults.delete(field);
    const isUnforeseen = (field) => !field || field.element.hidden || field.value === undefined || !field.isTyped;
    if ([...faults.keys()].some(isUnforeseen)) {
      const turn = this.#turn;
      const current = await this.#service.describe(this.model.name).catch(() => this.model);
      if (turn !== this.#turn) return;
      if (current.promoted !== this.model.promoted) return this.#events.versionChanged();
      if (faults.has(undefined)) return showRefusal(faults.get(undefined), () => this.#schedule(state, 0));
    }
    this.#showGaps(state, faults);
  }

  #showGaps(state, faults) {
    this.form.annotate(faults);
    showGaps(state.missing, [...faults.keys()]);
  }
}

function showBanner({ status, notice }) {
  say(byId("banner"), status === "validated" ? "" : notice);
}
