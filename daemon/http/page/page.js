// Keeps the token and polls the daemon. The token lives in this tab's storage and never in a
// cookie, which a browser would also send to other programs' ports on this host.

import { byId } from "./elements.js";
import { showHealth, showOverview } from "./view.js";

const pollMillis = 2000;
const patienceMillis = 30_000;
const trendMillis = 600_000;

const main = document.querySelector("main");
const model = { overview: undefined, before: undefined, trend: [], unfolded: new Set() };
let timer;

function askForToken(wasRefused) {
  sessionStorage.removeItem("token");
  main.hidden = byId("health").hidden = true;
  byId("sign-in").hidden = false;
  byId("refusal").hidden = !wasRefused;
  byId("token").focus();
}

function take(overview) {
  if (overview.at !== model.overview?.at) model.before = model.overview;
  model.overview = overview;
  const known = model.trend.at(-1)?.at ?? 0;
  const added = overview.trend.filter((point) => point.at > known)
    .map((point) => ({ ...point, rates: new Map(point.rates) }));
  model.trend = [...model.trend, ...added]
    .filter((point) => point.at > overview.at - trendMillis && point.at <= overview.at + pollMillis);
  byId("sign-in").hidden = true;
  main.hidden = false;
  main.classList.remove("stale");
  showOverview(model);
}

async function poll() {
  const token = sessionStorage.getItem("token");
  if (!token || !/^[!-~]+$/.test(token)) return askForToken(Boolean(token));
  try {
    const response = await fetch(`api/overview?after=${model.trend.at(-1)?.at ?? 0}`, {
      headers: { Authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(patienceMillis),
    });
    if (response.status === 401) return askForToken(true);
    if (!response.ok) throw new Error(await response.text());
    take(await response.json());
  } catch (error) {
    console.error(error);
    showHealth("problem", "No answer from the daemon");
    main.classList.add("stale");
  }
  clearTimeout(timer);
  timer = setTimeout(poll, pollMillis);
}

function start() {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.setItem("token", new URLSearchParams(location.hash.slice(1)).get("token"));
    history.replaceState(null, "", location.pathname);
  }
  poll();
}

function redraw() {
  if (model.overview && !main.hidden && !main.classList.contains("stale")) showOverview(model);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  poll();
});
byId("tables").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.table === undefined) return;
  if (!model.unfolded.delete(dataset.table)) model.unfolded.add(dataset.table);
  redraw();
});
addEventListener("resize", redraw);
addEventListener("hashchange", start);
start();
