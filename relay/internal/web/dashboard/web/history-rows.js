// History as a list: what was run, where, by whom, and how it ended.
import { badge } from "./controls.js";
import { h } from "./dom.js";
import { clock, count, joined, listed, sentence } from "./format.js";
import { redraw } from "./frame.js";
import { maxDevices } from "./history.js";
import { clientName, sessionPath } from "./state.js";

/** @import { History } from "./history.js" */
/** @import { Row } from "./history-wire.js" */
/** @import { Device } from "./wire.js" */

/** @type {Set<string>} the rows whose whole text is shown */
const opened = new Set();

/** The actions whose text is only a path or a name. */
const verbs = new Map([["file_read", "read"], ["file_search", "search"], ["terminal_open", "open"]]);

/** @param {number} milliseconds */
function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 999.5) return `${Math.max(1, Math.round(milliseconds))} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** @param {Row} row */
function outcome({ state, exitCode, detail = "" }) {
  const words = detail.toLowerCase().replace(/^approval_/, "").replaceAll("_", " ");
  if (exitCode !== undefined) return badge(exitCode ? "bad" : "", `exit ${exitCode}`);
  if (state === "running") return badge("ok.busy", "running");
  if (state === "waiting") return badge("warn", "waits for you");
  if (state === "failed") return badge("bad", words || "failed");
  if (state === "succeeded") return badge("", "done");
  return badge(detail === "typed" ? "" : "warn", words || "no result");
}

/**
 * Where a command's output is, if the device still has it. A job's log holds its latest run only.
 * @param {Device} device @param {Row} row @param {Set<string>} laterJobs
 */
function outputPath(device, { sessionId, cursor = 0, job }, laterJobs) {
  const log = job && !laterJobs.has(`${device.key} ${job}`) && `job:${job.toLowerCase()}`;
  if (job) laterJobs.add(`${device.key} ${job}`);
  if (device.detail?.sessions?.some((session) => session.sessionId === sessionId && !session.lost)) return `${sessionPath(device, sessionId ?? "")}?at=${cursor}`;
  return log && sessionPath(device, log);
}

/** @param {Device} device @param {Row} row @param {string | false | undefined} output */
function entry(device, row, output) {
  const key = `${device.key} ${row.id}`;
  const open = opened.has(key);
  function toggle() {
    if (!getSelection()?.isCollapsed) return;
    if (!opened.delete(key)) opened.add(key);
    redraw();
  }
  /** @param {Event} event */
  const onkeydown = (event) => event instanceof KeyboardEvent && event.key === "Enter" && toggle();
  const verb = verbs.get(row.action) ?? (row.action.startsWith("terminal_") || row.action === "file_edit" ? "" : row.action.replaceAll("_", " "));
  return h(`li.entry.${row.state}`, { "data-key": key },
    h(`p.what.mono.${open ? "whole-text" : ""}`, { role: "button", tabindex: "0", "aria-expanded": String(open), onclick: toggle, onkeydown },
      verb && h("span.muted", {}, `${verb} `),
      row.text.trimEnd(),
      !!row.omitted && h("span.muted", {}, `… and ${count(row.omitted, "more byte")}`)),
    outcome(row),
    h("p.where.muted", {},
      h("bdi", {}, clientName({ grant: row.grant ?? "", client: row.client })), " → ",
      joined(device.deviceId, row.session, row.inside, row.entered, open && row.cwd && (row.entered ? `from ${row.cwd}` : row.cwd))),
    h("p.when.muted", {}, h("time", { datetime: row.startedAt }, clock(row.startedAt)), !!row.durationMs && ` · ${duration(row.durationMs)}`),
    output && h("a.output", { href: output }, "Output"));
}

/** One sentence for all the machines that have a problem. @param {string} problem "" for being slow @param {string[]} names */
function trouble(problem, names) {
  if (problem) return `${listed(names)}: ${sentence(problem)}`;
  return `${listed(names)} ${names.length > 1 ? "are slow to answer, so their" : "is slow to answer, so its"} history may be out of date.`;
}

/** @param {ReturnType<History["read"]>} found @param {string} nothing what to say if there are no rows */
export function historyItems({ entries, loading, offline, troubled, leftOut }, nothing) {
  /** @param {string} key @param {string} text */
  const gap = (key, text) => h("li.gap", { "data-key": key }, text);
  const laterJobs = new Set();
  const complete = !offline.length && !troubled.length;
  return [
    offline.length > 0 && gap("offline", `${listed(offline.map((device) => device.deviceId))} ${offline.length > 1 ? "are offline, so their" : "is offline, so its"} history is not shown.`),
    ...[...new Set(troubled.map(({ problem }) => problem))].map((problem) =>
      gap(`problem ${problem}`, trouble(problem, troubled.filter((each) => each.problem === problem).map(({ device }) => device.deviceId)))),
    leftOut > 0 && gap("many", `This covers ${maxDevices} of ${count(maxDevices + leftOut, "machine")}. Choose one in Activity to see the others.`),
    ...entries.map(({ device, row }) => entry(device, row, outputPath(device, row, laterJobs))),
    loading ? h("li.empty.loading", {}, "Reading…") : !entries.length && complete && h("li.empty", {}, nothing),
  ];
}
