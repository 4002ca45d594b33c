// Shows one answer of /api/overview.

import { drawChart } from "./chart.js";
import { byId, html, show } from "./elements.js";
import { ago, compact, counted, duration, size, utc, whole } from "./format.js";

const shownSources = 6;
const chartedTables = 4;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const state = (name) => html("span", { class: `state ${name}` }, name);
const cell = (...children) => html("td", {}, ...children);
const number = (text) => html("td", { class: "number" }, text);
const message = (text) => html("tr", {}, html("td", { class: "quiet", colspan: 7 }, text));

export function showHealth(tone, text) {
  Object.assign(byId("health"), { className: `state ${tone}`, textContent: text, hidden: false });
  document.title = `${text} · Tailrace`;
}

function showAlerts({ alerts }) {
  show(byId("alerts"), alerts.map(({ kind, text, remedy }) =>
    html("li", { class: `card ${kind}` }, state(kind),
      html("div", {}, html("p", {}, text), html("p", { class: "quiet" }, remedy)))));
}

function showTiles({ tables, disks }, trend) {
  const tile = (id, value, note) => {
    byId(id).textContent = value;
    byId(`${id}-note`).textContent = note;
  };
  const rates = trend.map((point) => sum([...point.rates.values()]));
  tile("rate", compact(rates.at(-1) ?? 0), `recent peak ${compact(Math.max(0, ...rates))}`);
  tile("lag", duration(Math.max(0, ...tables.map((table) => table.secondsBehind))),
    `${size(sum(tables.map((table) => table.bytesBehind)))} to read`);
  tile("rows", compact(sum(tables.map((table) => table.rows))),
    `${counted(tables.length, "table")}, ${counted(sum(tables.map((t) => t.sourceCount)), "source")}`);
  const [fullest] = disks.toSorted((a, b) => a.free - b.free);
  if (fullest) {
    const share = Math.round((100 * fullest.free) / fullest.size);
    tile("disk", size(fullest.free), `${share}% of ${size(fullest.size)}`);
  }
}

function showCharts({ at: now, tables }, trend) {
  const times = trend.map((point) => point.at);
  const busy = tables
    .map(({ name }) => ({ name, values: trend.map((point) => point.rates.get(name) ?? 0) }))
    .filter(({ values }) => sum(values) > 0)
    .sort((a, b) => sum(b.values) - sum(a.values));
  const others = busy.splice(chartedTables);
  // By name, so that two tables of like rates do not keep swapping colours.
  busy.sort((a, b) => a.name.localeCompare(b.name));
  if (others.length > 0) {
    const values = times.map((_, i) => sum(others.map((table) => table.values[i])));
    busy.push({ name: counted(others.length, "other"), values });
  }
  drawChart({ figure: byId("rate-chart"), legend: byId("rate-legend"), times, now, series: busy,
    least: 4, label: compact });
  drawChart({ figure: byId("lag-chart"), legend: byId("lag-legend"), times, now,
    series: [{ name: "oldest frame not taken in", values: trend.map((p) => p.secondsBehind) }],
    least: 0.004, label: duration });
}

function showTables({ at, tables }, before, unfolded) {
  const row = (kind, totals, earlier) => {
    const rate = earlier ? (1000 * Math.max(0, totals.rows - earlier.rows)) / (at - before.at) : 0;
    return html("tr", { class: kind }, cell(totals.name), cell(state(totals.state)),
      cell(totals.partition), number(whole(totals.rows)), number(rate > 0 ? compact(rate) : "–"),
      number(totals.bytesBehind > 0
        ? `${size(totals.bytesBehind)}, ${duration(totals.secondsBehind)}` : "–"),
      number(ago(totals.lastRow, at)));
  };
  const named = (list, { name }) => list?.find((other) => other.name === name);
  const rows = tables.flatMap((table) => {
    const earlier = named(before?.tables, table);
    const isUnfolded = unfolded.has(table.name);
    const sources = isUnfolded ? table.sources : table.sources.slice(0, shownSources);
    const lines = [row("table", table, earlier),
      ...sources.map((source) => row("source", source, named(earlier?.sources, source)))];
    if (table.sourceCount > shownSources) {
      const count = `${whole(sources.length)} of ${counted(table.sourceCount, "source")}`;
      lines.push(html("tr", { class: "source" }, html("td", { colspan: 7 },
        html("button", { "data-table": table.name }, `${count}; show ${isUnfolded ? "fewer" : "more"}`))));
    }
    return lines;
  });
  show(byId("tables"), rows.length > 0 ? rows : [message("No table is deployed yet.")]);
}

function showMerges({ merges, tables }) {
  const rows = merges.map((merge) => html("tr", {}, cell(merge.table), cell(merge.partition),
    number(whole(merge.rows)), number(whole(merge.files)), number(size(merge.bytes)),
    number(utc(merge.at))));
  show(byId("merges"), rows.length > 0 ? rows : [message("Nothing has been merged yet.")]);
  show(byId("schedules"), tables.filter((table) => table.schedule).map(({ name, schedule }) =>
    html("li", { class: schedule.failed ? "problem" : "" },
      `${name}: the scheduled run of ${utc(schedule.at)} ${schedule.failed ? "had failures, and " : ""}`
        + schedule.summary)));
}

/** `before` is an earlier overview or undefined, and `unfolded` names tables that list all sources. */
export function showOverview({ overview, before, trend, unfolded }) {
  const { troubles, at } = overview;
  showHealth(troubles > 0 ? "problem" : "live", troubles > 0 ? counted(troubles, "problem") : "Healthy");
  byId("clock").textContent = `${utc(at)} UTC`;
  showAlerts(overview);
  showTiles(overview, trend);
  showCharts(overview, trend);
  showTables(overview, before, unfolded);
  showMerges(overview);
}
