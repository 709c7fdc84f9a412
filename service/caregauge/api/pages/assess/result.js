// The result panel. It shows whichever fields a reply has, and so knows no kind of model.

import { byId, element, fill } from "./dom.js";
import { amount, denominator, effect, frequency, outcome, percent, range } from "./wording.js";

const MOST_LISTED = 5;

/** Until the next result, the one on show is for other answers. */
export function markStale() {
  byId("result").setAttribute("aria-busy", true);
}

/** Resolves once the panel is for the answers as they stand. */
export async function settled() {
  while (byId("result").getAttribute("aria-busy") === "true") await new Promise((wake) => setTimeout(wake, 50));
}

export function showGaps(missing, faulty) {
  const counted = ({ length }) => (length === 1 ? "1 answer" : `${length} answers`);
  const words = faulty.length ? `${counted(faulty)} to correct` : `${counted(missing)} still needed`;
  show("No result yet", words, [
    faulty.length > 0 && section("To correct", questions(faulty.map((field) => ({ field })))),
    missing.length > 0 && section("Still needed", questions(missing.map((field) => ({ field })))),
  ]);
}

export function showRefusal(message, retry) {
  show("No result", message, element("button", { type: "button", click: retry }, "Try again"));
}

/** Returns the probability and its subject, which the next result is compared with. */
export function showResult(model, form, reply, previous) {
  const [result] = reply.results;
  const several = "probabilities" in result;
  const ranked = several ? model.classes.toSorted((a, b) => result.probabilities[b] - result.probabilities[a]) : [];
  const subject = several ? (result.class ?? ranked[0]) : outcome(model);
  const probability = several ? result.probabilities[subject] : result.probability;
  const baseRate = several ? result.base_rates[subject] : result.base_rate;
  const of = denominator(probability, baseRate);
  const hasMoved = previous?.subject === subject && previous.probability !== probability;
  const before = hasMoved && element("span", { class: "before" }, ` (was ${percent(previous.probability)})`);

  const figure = element("data", { value: probability }, frequency(probability, of));
  const lead = element("span", { class: "subject" }, several ? `${outcome(model)}, likeliest: ${subject}` : subject);
  show(
    figure,
    "similar cases",
    [
      several ? classes(ranked, result) : dots(probability),
      facts([
        !several && ["Probability", [percent(probability), before]],
        !several && ["Base rate", frequency(baseRate, of)],
        ["95% interval", result.interval ? range(result.interval.low, result.interval.high, of) : "not available"],
        result.band && ["Band", result.band],
        "above_cutoff" in result && [
          "Cutoff",
          `${percent(model.cutoff)}, ${result.above_cutoff ? "exceeded" : "not exceeded"}`,
        ],
        result.risk_group && ["Risk group", riskGroup(result)],
      ]),
      element("p", { class: reply.model.status === "validated" ? "note" : "notice" }, reply.notice),
      result.contributions ? [reasons(form, result), next(form, result, of)] : note("This key may not see reasons."),
      note(`${reply.model.name}, version ${reply.model.version}. Request ${reply.request_id}, ${moment()}.`, "trace"),
    ],
    lead,
  );
  return { subject, probability };
}

/** What to say beside each answer that the model could not take as given. */
export function remarks(form, [result]) {
  const assumed = (result.path ?? []).filter((step) => step.assumed).map((step) => step.feature);
  const beside = (names, words) => names.map((name) => [form.source(name).field, words]);
  return new Map([
    ...beside(assumed, "No case like this was seen in training, so the commonest answer here was assumed."),
    ...beside(result.unseen ?? [], "The model has not seen this answer, so it counts as unknown."),
  ]);
}

function show(figure, words, details, lead) {
  const headline = fill(
    byId("headline"),
    lead,
    lead && " ",
    element("strong", {}, figure),
    " ",
    element("span", {}, words),
  );
  const isScore = Boolean(lead);
  headline.classList.toggle("waiting", !isScore);
  fill(
    byId("glance"),
    element("span", {}, isScore ? lead.textContent : figure),
    element("b", {}, isScore ? figure.textContent : words),
  );
  fill(byId("details"), details);
  byId("result").setAttribute("aria-busy", false);
}

function dots(probability) {
  const filled = (place) => Math.min(Math.max(100 * probability - place, 0), 1);
  const all = Array.from({ length: 100 }, (_, place) => element("i", { "--share": filled(place) }));
  return element("div", { class: "dots", "aria-hidden": "true" }, all);
}

function classes(ranked, { probabilities, base_rates: baseRates }) {
  const headings = ["Class", "Probability", "Base rate"].map((text) => element("th", { scope: "col" }, text));
  const rows = ranked.map((name) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name, bar(probabilities[name])),
      element("td", {}, element("data", { value: probabilities[name] }, percent(probabilities[name]))),
      element("td", {}, percent(baseRates[name])),
    ),
  );
  return element("table", {}, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows));
}

function facts(rows) {
  const pairs = rows.filter(Boolean).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", { class: "facts" }, pairs);
}

function riskGroup({ risk_group: group, validation: held }) {
  return held
    ? `${group}, where ${amount(held.events)} of ${amount(held.n)} held-out cases had this outcome`
    : `${group}`;
}

function reasons(form, { contributions, scale, exact }) {
  const largest = Math.abs(contributions[0]?.contribution);
  const row = ({ feature, answer, contribution }) =>
    element(
      "li",
      {},
      element("span", {}, `${form.source(feature).label}: `, element("b", {}, `${answer ?? "unknown"}`)),
      element("span", { class: "effect" }, effect(contribution, scale), bar(Math.abs(contribution) / largest)),
    );
  const sides = [
    ["What raised it", "raised", 1],
    ["What lowered it", "lowered", -1],
  ].map(([title, name, sign]) => {
    const rows = contributions.filter(({ contribution }) => Math.sign(contribution) === sign).map(row);
    return rows.length > 0 && section(title, shortList(rows, "reasons"), name);
  });
  if (!sides.some(Boolean)) return note("No answer has moved it from its starting point.");
  return [
    sides,
    note(`${exact === false ? "Sizes are estimates. " : ""}These are associations, never causes or blame.`),
  ];
}

function next(form, { ask_next: ranked, unanswered = [] }, of) {
  const entries = ranked
    ? ranked.map(({ feature, lowest_probability: low, highest_probability: high }) => ({
        field: form.source(feature).field,
        words: `could give ${range(low, high, of)}`,
      }))
    : [...new Set(unanswered.map((name) => form.source(name).field))].map((field) => ({ field }));
  return entries.length > 0 && section("What to ask next", questions(entries), "next");
}

function questions(entries) {
  const row = ({ field, words }) =>
    element(
      "li",
      {},
      element("button", { type: "button", class: "link", click: () => field.focus() }, field.label),
      words && element("span", { class: "effect" }, words),
    );
  return shortList(entries.map(row), "questions");
}

function shortList(rows, name) {
  const rest = rows.slice(MOST_LISTED);
  return [
    element("ul", { class: name }, rows.slice(0, MOST_LISTED)),
    rest.length > 0 &&
      element("details", {}, element("summary", {}, `${rest.length} more`), element("ul", { class: name }, rest)),
  ];
}

const section = (title, content, name) => element("div", { class: name }, element("h3", {}, title), content);
const note = (text, name = "") => element("p", { class: `note ${name}` }, text);
const bar = (share) => element("i", { class: "bar", "--share": share, "aria-hidden": "true" });
const moment = () => new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
