// The key, and the choice of model. Both live in this page's memory alone, as the answers do.

import { Assessment } from "./assessment.js";
import { byId, element, fill, say } from "./dom.js";
import { settled } from "./result.js";
import { Service } from "./service.js";

const NO_MODELS = "This key may use no model. One that is not yet approved needs a key with the research scope.";
const address = new URLSearchParams(location.search);

let service;
let assessment;
let opening = 0;

async function enter(event) {
  event.preventDefault();
  service = new Service(byId("key").value);
  let models;
  try {
    models = await service.models();
  } catch (refusal) {
    return askForKey(refusal.message);
  }
  if (!models.length) return askForKey(NO_MODELS);
  byId("key").value = "";
  byId("entrance").hidden = true;
  byId("tools").hidden = false;
  say(byId("message"));
  const options = models.map(({ name }) => new Option(name, name));
  fill(byId("model"), element("option", { value: "", disabled: true, selected: true }, "Choose…"), options);
  const wanted = assessment?.model.name ?? address.get("model") ?? (models.length === 1 ? models[0].name : null);
  if (!wanted) return offer(models);
  await open(wanted, assessment ? assessment.pinnedVersion : (address.get("version") ?? undefined), assessment);
  byId("answers-heading").focus({ preventScroll: true });
}

function offer(models) {
  const choose = (name) => open(name).then(() => byId("answers-heading").focus({ preventScroll: true }));
  const entry = ({ name, status, purpose }) =>
    element(
      "li",
      { class: "panel" },
      element("button", { type: "button", class: "link", click: () => choose(name) }, name),
      " ",
      element("span", { class: `status ${status}` }, status),
      element("p", {}, purpose),
    );
  fill(byId("offer"), element("h2", {}, "Choose a model"), element("ul", {}, models.map(entry))).hidden = false;
  byId("offer").querySelector("button").focus();
}

/** With `earlier`, its answers are carried over. Resolves to whether the model is now on show. */
async function open(name, version, earlier) {
  const turn = ++opening;
  assessment?.stop();
  byId("assessment").hidden = true;
  const model = await service.describe(name, version).catch((refusal) => refusal);
  if (turn !== opening) return false;
  if (model instanceof Error) {
    byId("model").value = "";
    byId("version-choice").hidden = true;
    if (model.code === "key_required") askForKey(model.message);
    else say(byId("message"), `${name} cannot be opened. ${model.message}`);
    return false;
  }
  say(byId("message"));
  introduce(model);
  assessment = new Assessment(service, model, { keyRefused: askForKey, versionChanged }, earlier);
  byId("offer").hidden = true;
  byId("assessment").hidden = false;
  return true;
}

async function versionChanged() {
  if (await open(assessment.model.name, undefined, assessment)) {
    say(byId("message"), `Version ${assessment.model.version} has become the default. Check the answers carried over.`);
  }
}

function introduce({ name, version, versions, promoted, status, purpose, population, limitations }) {
  byId("model").value = name;
  const label = (one) => `${one.version} (${one.version === promoted ? "default" : one.status})`;
  const usable = versions.filter(({ available }) => available);
  fill(
    byId("version"),
    usable.map((one) => new Option(label(one), one.version, false, one.version === version)),
  );
  byId("version-choice").hidden = usable.length < 2;
  const badge = element("span", { class: `status ${status}` }, status);
  fill(
    byId("about"),
    element(
      "h2",
      {},
      name,
      " ",
      element("span", {}, `version ${version}${version === promoted ? "" : ", not promoted"}`),
      " ",
      badge,
    ),
    element("p", {}, purpose),
    element("p", { class: "note" }, element("b", {}, "Population: "), population),
    limitations.length > 0 &&
      element(
        "ul",
        { class: "note", "aria-label": "Limitations" },
        limitations.map((one) => element("li", {}, one)),
      ),
  );
}

/** The answers stay, out of sight, so that a replaced key does not cost the case. */
function askForKey(message) {
  service = undefined;
  for (const id of ["assessment", "tools", "offer"]) byId(id).hidden = true;
  byId("entrance").hidden = false;
  say(byId("banner"));
  say(byId("message"), message);
  byId("key").setAttribute("aria-invalid", true);
  byId("key").focus();
  byId("key").select();
}

/** Answers are kept nowhere else, so they are dropped only on request. */
const mayDropAnswers = () => !assessment?.hasAnswers || confirm("This clears every answer. Go on?");

function changeModel({ target }) {
  if (target.value === assessment?.model.name) open(target.value, undefined, assessment);
  else if (mayDropAnswers()) open(target.value);
  else target.value = assessment.model.name;
}

byId("entrance").addEventListener("submit", enter);
byId("model").addEventListener("change", changeModel);
byId("version").addEventListener("change", ({ target }) => open(assessment.model.name, target.value, assessment));
byId("forget").addEventListener("click", () => mayDropAnswers() && location.reload());
byId("clear").addEventListener(
  "click",
  () => mayDropAnswers() && open(assessment.model.name, assessment.pinnedVersion),
);
byId("print").addEventListener("click", () => settled().then(() => print()));
byId("answers").addEventListener("submit", (event) => event.preventDefault());
byId("answers").addEventListener("input", ({ target }) => assessment.changed(target));
byId("answers").addEventListener("focusout", () => assessment.update()); // A half-typed date sends no input event.
