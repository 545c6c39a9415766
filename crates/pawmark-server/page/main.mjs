// Asks for the token, switches between the views, and keeps them fresh.

import { notify, onSubmit } from "./actions.mjs";
import { hasToken, keepToken, Silence, session } from "./api.mjs";
import { field, fill, find, setText } from "./dom.mjs";
import { advanceTimers } from "./format.mjs";
import { openPruning } from "./pruning.mjs";
import { addressOf, announce, place, refresh, state } from "./state.mjs";
import "./invivo.mjs";
import "./retest.mjs";
import "./services.mjs";
import "./tests.mjs";

const POLL_MS = 1500;
const TICK_MS = 250;
const VIEWS = ["tests", "retest", "pruning", "services", "invivo"];

let isOpen = false;
let complaint = "";

/** @param {boolean} open Whether the views are shown. Otherwise the form for the token is. */
function setOpen(open) {
  isOpen = open;
  for (const id of ["main", "views", "brief"]) find(id).hidden = !open;
  find("gate").hidden = open;
  if (open) return;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  find("token").focus();
}

function showPlace() {
  const view = VIEWS.find((name) => name === place().view) ?? "tests";
  const isNew = find(view).hidden;
  for (const name of VIEWS) find(name).hidden = name !== view;
  for (const link of find("views").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  }
  document.title = `${find(`${view}-title`).textContent} · Pawmark`;
  if (isNew) {
    scrollTo(0, 0);
    fill(find("notice"));
  }
  announce();
  if (view === "pruning" && isNew) openPruning();
  if (view === "invivo" && isNew) poll();
}

function open() {
  setOpen(true);
  const { view, test } = place();
  if (["", "tests"].includes(view) && test === null && state.runs.length) {
    history.replaceState(null, "", addressOf(state.runs[0].test));
  }
  showPlace();
}

async function poll({ tests = false } = {}) {
  if (!hasToken()) return;
  let trouble;
  try {
    await refresh({ tests });
    if (!isOpen) open();
  } catch (error) {
    trouble = error;
  }
  find("gone").hidden = !(trouble instanceof Silence);
  const isRefusal = trouble instanceof Error && !(trouble instanceof Silence) && hasToken();
  const message = isRefusal ? `Not up to date: ${/** @type {Error} */ (trouble).message}` : "";
  if (message && message !== complaint) notify(message, "bad");
  complaint = message;
}

/** Keeps the token out of the history, and out of an address that is passed on. */
function takeToken() {
  if (!location.hash.startsWith("#token=")) return false;
  keepToken(location.hash);
  history.replaceState(null, "", location.pathname);
  return true;
}

session.addEventListener("refused", () => {
  setText(find("gate-error"), "The collector does not take that token.");
  setOpen(false);
});
onSubmit(find("gate"), () => {
  keepToken(field("token").value);
  field("token").value = "";
  setText(find("gate-error"), "");
  poll({ tests: true });
});
addEventListener("hashchange", () => {
  if (takeToken()) poll({ tests: true });
  if (isOpen) showPlace();
});
document.addEventListener("visibilitychange", () => document.hidden || poll({ tests: true }));
setInterval(advanceTimers, TICK_MS);

takeToken();
if (!hasToken()) setOpen(false);
for (;;) {
  if (!document.hidden || !isOpen) await poll();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
