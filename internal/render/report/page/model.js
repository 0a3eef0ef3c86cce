"use strict";
// The messages, the filters and the figures. A time that never came is null.

const byId = id => document.getElementById(id), all = selector => [...document.querySelectorAll(selector)];
const whole = JSON.parse(byId("data").textContent);
// These belong to the step that is shown. data has the fields of both whole and its part.
let data = whole, sampled, messages, timeAxis;

function unpack(row) {
  const [id, flags, src, dst, subtype, tag, size, idle] = row;
  const end = (rank, at, calls) => {
    const [due, returned, missed, tested, tests] = row.slice(calls, calls + 5);
    return { rank, posted: row[at], done: row[at + 1], due, returned, missed, tested, tests };
  };
  const send = end(src, 8, 14), recv = end(dst, 10, 19);
  const ready = send.posted === null || recv.posted === null ? null : Math.max(send.posted, recv.posted);
  const since = (e, less) => ready === null || e.done === null ? null : Math.max(0, e.done - ready - less);
  const early = e => ready === null ? null : ready - e.posted;
  const open = [send, recv].filter(e => e.posted !== null && e.done === null);
  const stall = since(recv, idle), posted = Math.min(send.posted ?? data.end, recv.posted ?? data.end);
  return {
    id, src, dst, subtype, tag, size, idle, send, recv, ready, cause: data.causes[row[12]], blamed: row[13],
    weight: flags & 1 ? data.weight : 1, sync: (flags & 2) > 0, lone: (flags & 4) > 0,
    sizeClass: data.sizeLimits.filter(limit => size > limit).length,
    at: ready ?? send.posted ?? recv.posted ?? data.end,
    transit: since(recv, 0), stall, sendStall: since(send, idle),
    // A message that a failed pass left on its way has stalled until the records end.
    worst: stall ?? (ready === null || data.stop === undefined ? null : Math.max(0, data.stop - ready - idle)),
    posted, ended: open.length ? data.end : Math.max(posted, send.done ?? posted, recv.done ?? posted),
    lateSender: early(recv), lateReceiver: flags & 8 ? 0 : early(send),
    openFor: open.length ? data.end - Math.min(...open.map(e => e.posted)) : null,
  };
}

function matches(m) {
  return (state.rank === "" || m.src === +state.rank || m.dst === +state.rank) &&
    (state.from === "" || m.src === +state.from) && (state.to === "" || m.dst === +state.to) &&
    (state.subtype === "" || m.subtype === +state.subtype) &&
    (state.size === "" || m.sizeClass === +state.size);
}

const timeWindow = () => pair(state.window);

// inWindow holds for a message that was open at any time in the window.
function inWindow(m, range = timeWindow()) {
  return !range || (m.ended >= range[0] && m.posted <= range[1]);
}

// figures prefers those counted over every message. The choice of one filter has them.
function figures(chosen) {
  const keys = filterNames.filter(name => state[name] !== "").map(name => name + state[name]);
  const exact = !timeWindow() && keys.length < 2 && data.exact[keys[0] ?? "all"];
  return exact ? { ...exact, bins: exact.bins ?? {}, estimated: false } : { ...summarise(chosen), estimated: sampled };
}

function summarise(chosen) {
  const s = { messages: 0, bytes: 0, lone: 0, stranded: 0, delivered: 0, stalled: 0, worst: 0, zero: 0, bins: {} };
  for (const m of chosen) {
    if (m.lone && m.recv.posted !== null && m.recv.done === null) s.stranded += m.weight;
    if (m.lone) { s.lone += m.weight; continue; }
    s.messages += m.weight;
    s.bytes += m.weight * m.size;
    s.worst = Math.max(s.worst, m.worst);
    if (m.worst > data.threshold) s.stalled += m.weight;
    if (m.stall === null) continue;
    s.delivered += m.weight;
    if (m.stall === 0) { s.zero += m.weight; continue; }
    const bin = Math.ceil(Math.log10(m.stall / data.threshold) / data.binWidth);
    s.bins[bin] = (s.bins[bin] ?? 0) + m.weight;
  }
  const sorted = chosen.filter(m => m.transit !== null).sort((a, b) => a.transit - b.transit);
  s.transit = [50, 90, 99, 100].map(percent => {
    let seen = 0;
    return (sorted.find(m => (seen += m.weight) * 100 >= percent * s.delivered) ?? sorted.at(-1))?.transit;
  });
  return s;
}

// Formatting.

const timeUnits = data.unit === "ticks" ? ["ticks", "kticks", "Mticks", "Gticks"] : ["ns", "µs", "ms", "s"];

function scaled(value, base, units, digits) {
  let i = 0;
  for (; i < units.length - 1 && Math.abs(+value.toPrecision(base === 1000 ? digits : 15)) >= base; i++) value /= base;
  return `${+value.toPrecision(value >= 1000 ? Math.max(4, digits) : digits)} ${units[i]}`;
}

const duration = (t, digits = 3) => t === null || t === undefined ? "–" : scaled(t, 1000, timeUnits, digits);
const bytes = n => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"], 3);
const count = n => (Math.round(n) + 0).toLocaleString("en");
const subtypeName = m => data.subtypes[m.subtype];

// element builds a node. Strings become text, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const swatch = name => element("span", { className: "swatch", style: `background: var(--${name})` });
const legendItems = entries => entries.map(([name, text]) => element("span", {}, name ? swatch(name) : "", text));
