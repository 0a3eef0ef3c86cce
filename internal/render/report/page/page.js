// The controls, the figures and the table.

const byId = id => document.getElementById(id);
const filterNames = ["rank", "subtype", "size"];
const pageOfRows = 15;
let rowsShown = pageOfRows;

const chosen = () => messages.filter(m => matches(m) && inWindow(m));

// ranked puts the largest first, and then the messages that have no such figure.
const ranked = (list, field) => [...list].sort((a, b) => (b[field] ?? -1) - (a[field] ?? -1));

function render() {
  const list = chosen(), s = figures(list);
  byId("window").textContent = state.window ? `Both posted from ${duration(state.window[0], 5)} to ${duration(state.window[1], 5)}` : "";
  showFigures(s);
  showStalls(list);
  showFlight(messages.filter(matches));
  showHistogram(s);
  showTail(list);
  showSize(list);
  showRows(list);
}

function showFigures(s) {
  const time = t => s.delivered > 0 ? duration(t) : "–";
  const tiles = [
    ["messages", "Messages", count(s.messages)], ["bytes", "Bytes", scaled(s.bytes, 1000, ["B", "kB", "MB", "GB", "TB"], 3)],
    ["stalled", `Stalls > ${duration(data.threshold)}`, count(s.stalled)], ["worst", "Worst stall", time(s.worst)],
    ...["p50", "p90", "p99", "max"].map((name, i) => [name, `Transit ${name}`, time(s.transit[i])]),
    ...(everything.delivered < everything.messages ? [["undelivered", "Undelivered", count(s.messages - s.delivered)]] : []),
    ...(everything.lone > 0 ? [["lone", "No partner", count(s.lone)]] : []),
  ];
  byId("figures").replaceChildren(...tiles.map(([id, name, value]) => element("div", { className: "card" },
    element("dt", { className: "muted" }, name), element("dd", { id: `figure-${id}` }, (s.estimated ? "≈ " : "") + value))));
}

function showRows(list = chosen()) {
  const field = byId("order").value;
  const rows = ranked(field === "openFor" ? list.filter(m => m.openFor !== null) : list, field);
  const cell = text => element("td", {}, text);
  const stall = (t, end) => element("td", { className: t > data.threshold || (end.posted !== null && end.done === null) ? "bad" : "" },
    end.posted !== null && end.done === null ? `open for ${duration(data.end - end.posted)}` : duration(t));
  const wait = t => cell(duration(t || null));
  byId("rows").tBodies[0].replaceChildren(...rows.slice(0, rowsShown).map(m => element("tr", { onclick: () => tell(m) },
    cell(element("button", { type: "button", className: "link", ariaLabel: `Story of the message from rank ${m.src} to rank ${m.dst}` }, `${m.src} → ${m.dst}`)),
    cell(subtypeName(m)), cell(String(m.tag)), cell(bytes(m.size)), cell(duration(m.ready, 5)),
    wait(m.lateSender), wait(m.lateReceiver), stall(m.sendStall, m.send), stall(m.stall, m.recv),
    cell(m.cause ? `${m.cause}, rank ${m.blamed}` : "–"))));
  if (rows.length === 0) byId("rows").tBodies[0].append(element("tr", {}, element("td", { colSpan: 10 }, "No message matches.")));
  byId("more-rows").hidden = rows.length <= rowsShown;
}

function addOptions(id, values, name) {
  for (const value of [...new Set(values)].sort((a, b) => a - b)) byId(id).append(element("option", { value }, name(value)));
}

function sizeClassName(i) {
  const [above, upTo] = [data.sizeLimits[i - 1], data.sizeLimits[i]];
  return [above && `over ${bytes(above)}`, upTo && `up to ${bytes(upTo)}`].filter(Boolean).join(", ");
}

function applyFilters() {
  for (const name of filterNames) state[name] = byId(name).value;
  rowsShown = pageOfRows;
  render();
}

function reset() {
  byId("filters").querySelectorAll("select").forEach(select => { select.value = ""; });
  Object.values(charts).forEach(chart => { chart.zoom = null; });
  state.window = null;
  applyFilters();
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  render();
}

function wireFindings() {
  for (const cell of document.querySelectorAll("[data-cause]")) {
    if (causes.includes(cell.dataset.cause)) cell.prepend(swatch(causeColour(cell.dataset.cause)));
  }
  for (const button of document.querySelectorAll("[data-rank]")) {
    button.onclick = () => {
      byId("rank").value = button.dataset.rank;
      applyFilters();
      byId("messages").scrollIntoView();
      byId("rank").focus({ preventScroll: true });
    };
  }
  byId("more-findings")?.addEventListener("click", event => {
    const folded = [...document.querySelectorAll("#findings tr[hidden]")];
    folded.forEach(row => { row.hidden = false; });
    folded[0].querySelector("button")?.focus();
    event.target.hidden = true;
  });
}

function start() {
  const blamed = [...document.querySelectorAll("[data-rank]")].map(button => +button.dataset.rank);
  addOptions("rank", [...messages.flatMap(m => [m.src, m.dst]), ...blamed], rank => rank + (data.hosts?.[rank] ? ` (${data.hosts[rank]})` : ""));
  addOptions("subtype", messages.map(m => m.subtype), i => data.subtypes[i]);
  addOptions("size", messages.map(m => m.sizeClass), sizeClassName);
  if (messages.some(m => m.openFor !== null)) byId("order").value = "openFor";
  wireFindings();
  byId("filters").onchange = applyFilters;
  byId("clear").onclick = reset;
  byId("order").onchange = () => showRows();
  byId("more-rows").onclick = () => { rowsShown += 4 * pageOfRows; showRows(); };
  byId("story").onclick = event => {
    const { left, right, top, bottom } = byId("story").getBoundingClientRect(), { clientX: x, clientY: y } = event;
    if (event.target === byId("story") && (x < left || x > right || y < top || y > bottom)) byId("story").close();
  };
  byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.onchange = () => setTheme(dark.matches);
  setTheme(dark.matches);
  new ResizeObserver(() => {
    for (const chart of Object.values(charts)) if (chart.plot.width !== chart.box.clientWidth) chart.show();
  }).observe(byId("charts"));
}

start();
