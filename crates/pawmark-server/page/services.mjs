// The services: in brief in the header, and in full in their view.

import { action, agrees, notify, prose } from "./actions.mjs";
import { post } from "./api.mjs";
import { el, find, sync } from "./dom.mjs";
import { badge } from "./format.mjs";
import { refresh, state, watch } from "./state.mjs";

/** @import {Service} from "./api.mjs" */

/** More would crowd the header. Those in trouble come first. */
const MOST_IN_BRIEF = 6;

/** @param {Service} service */
function health({ connected, problem }) {
  if (!connected) return /** @type {const} */ ({ text: "Not connected", tone: "bad" });
  if (problem) return /** @type {const} */ ({ text: "Has a problem", tone: "warn" });
  return /** @type {const} */ ({ text: "Connected", tone: "good" });
}

function brief() {
  const chips = state.services.map((service) => ({ name: service.name, ...health(service) }));
  if (!chips.length) return [{ name: "No services", text: "", tone: "warn" }];
  if (chips.length <= MOST_IN_BRIEF) return chips;
  chips.sort((one, other) => Number(one.tone === "good") - Number(other.tone === "good"));
  const rest = chips.splice(MOST_IN_BRIEF - 1);
  return [...chips, { ...rest[0], name: `${rest.length} more`, text: "" }];
}

/** @param {{name: string, text: string, tone: string}} chip */
function briefItem({ name, text, tone }) {
  const status =
    text && el("span", tone === "good" ? "unseen" : "status", ` ${text.toLowerCase()}`);
  const properties = { href: "#services", className: `chip dot ${tone}`, title: text };
  return el("li", {}, el("a", properties, el("span", "clip", name), status));
}

/** @param {string} name */
async function forget(name) {
  const consequence = "Later tests will not wait for it, unless it reports again.";
  if (!(await agrees(`Forget ${name}?`, consequence, "Forget"))) return;
  await post("services/forget", { name });
  await refresh();
  find("services-title").focus();
  notify(`Forgot ${name}.`);
}

/** @param {Service} service */
function card(service) {
  const { name, runtime, revision, connected, baggage, problem } = service;
  const { text, tone } = health(service);
  const facts = [
    ["Runtime", runtime || "Not known"],
    ["Revision", revision || "Not known"],
    ...(connected ? [["Tells tests apart", baggage ? "By baggage" : "By time windows"]] : []),
  ];
  const absence = `Records are incomplete while it is away. Start it with \`pawmark service --name ${name} -- COMMAND\`, or forget it if it is gone for good.`;
  const forgetting = action("Forget", { ariaLabel: `Forget ${name}` }, "Not forgotten", () =>
    forget(name),
  );
  return el(
    "li",
    "card stack",
    el("div", "heading", el("h2", {}, name), badge(text, tone)),
    el("dl", {}, ...facts.flatMap(([term, value]) => [el("dt", {}, term), el("dd", {}, value)])),
    problem && el("p", "note", ...prose(problem.replace(/^./, (first) => first.toUpperCase()))),
    connected &&
      !baggage &&
      el(
        "p",
        "quiet",
        "It does not follow OpenTelemetry's baggage, so tests that overlap share all its work. Run one at a time.",
      ),
    !connected && el("p", "quiet", ...prose(absence)),
    !connected && el("div", "actions", forgetting),
  );
}

watch(() => {
  sync(find("brief"), brief(), (chip) => chip.name, briefItem);
  sync(find("service-list"), state.services, (service) => service.name, card);
  find("no-services").hidden = state.services.length > 0;
});
