// The filters, the figures and the table of one step's messages.

const pageOfRows = 15;
let rowsShown = pageOfRows;

const chosen = (range = timeWindow()) => messages.filter(m => matches(m) && inWindow(m, range));

// The unfinished lead, unless a failed pass has made the one that hung its worst stall.
const order = () => [...byId("order").options].some(option => option.value === state.order) ? state.order
  : messages.some(m => m.openFor !== null) && !messages.some(m => m.stall === null && m.worst > data.threshold) ? "openFor" : "worst";

// ranked puts the largest first, and then the messages that have no such figure.
// Of the unfinished, those come first that wait for the rank at fault.
function ranked(list, field) {
  const atFault = m => field === "openFor" && m.openFor !== null && (m.blamed === m.src || m.blamed === m.dst);
  return [...list].sort((a, b) => atFault(b) - atFault(a) || (b[field] ?? -1) - (a[field] ?? -1));
}

function showMessages() {
  const list = chosen(), s = figures(list), range = timeWindow();
  for (const name of filterNames) byId(name).value = state[name];
  byId("order").value = order();
  byId("window").textContent = range ? `Open at some time from ${duration(range[0], 5)} to ${duration(range[1], 5)}` : "";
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
    ["stalled", `Stalls > ${duration(data.threshold)}`, count(s.stalled)], ["worst", "Worst stall", s.worst ? duration(s.worst) : time(0)],
    ...["p50", "p90", "p99", "max"].map((name, i) => [name, `Transit ${name}`, time(s.transit[i])]),
    ...(everything.delivered < everything.messages ? [["undelivered", "Undelivered", count(s.messages - s.delivered)]] : []),
    ...(everything.lone > 0 ? [["lone", "No partner", count(s.lone)]] : []),
  ];
  byId("figures").replaceChildren(...tiles.map(([id, name, value]) => element("div", { className: "card" },
    element("dt", { className: "muted" }, name), element("dd", { id: `figure-${id}` }, (s.estimated ? "≈ " : "") + value))));
}

function showRows(list = chosen()) {
  const rows = ranked(list, order()), headings = [...byId("rows").tHead.rows[0].cells].map(cell => cell.textContent);
  const isOpen = end => end.posted !== null && end.done === null;
  const stall = (t, end) => element("span", { className: t > data.threshold || isOpen(end) ? "bad" : "" },
    isOpen(end) ? `open for ${duration(data.end - end.posted)}` : duration(t));
  const cells = m => [
    element("button", { type: "button", className: "link", ariaLabel: `Story of the message from rank ${m.src} to rank ${m.dst}` }, `${m.src} → ${m.dst}`),
    subtypeName(m), m.cause ? `${m.cause}, rank ${m.blamed}` : "–", stall(m.stall, m.recv), stall(m.sendStall, m.send),
    duration(m.lateSender || null), duration(m.lateReceiver || null), duration(m.ready, 5), bytes(m.size), String(m.tag),
  ].map((content, i) => { const cell = element("td", {}, content); if (i > 1) cell.dataset.name = headings[i]; return cell; });
  byId("rows").tBodies[0].replaceChildren(...rows.slice(0, rowsShown).map(m => element("tr", { onclick: () => tell(m) }, ...cells(m))));
  if (rows.length === 0) byId("rows").tBodies[0].append(element("tr", {}, element("td", { colSpan: 10 }, "No message matches.")));
  byId("more-rows").hidden = rows.length <= rowsShown;
}

function setOptions(id, values, name) {
  byId(id).replaceChildren(element("option", { value: "" }, "all"),
    ...[...new Set(values)].sort((a, b) => a - b).map(value => element("option", { value }, name(value))));
}

function sizeClassName(i) {
  const [above, upTo] = [data.sizeLimits[i - 1], data.sizeLimits[i]];
  return [above && `over ${bytes(above)}`, upTo && `up to ${bytes(upTo)}`].filter(Boolean).join(", ");
}

function prepareMessages() {
  setOptions("rank", messages.flatMap(m => [m.src, m.dst]), rank => rank + (data.hosts?.[rank] ? ` (${data.hosts[rank]})` : ""));
  setOptions("from", messages.map(m => m.src), String);
  setOptions("to", messages.map(m => m.dst), String);
  setOptions("subtype", messages.map(m => m.subtype), i => data.subtypes[i]);
  setOptions("size", messages.map(m => m.sizeClass), sizeClassName);
  setAxes();
  for (const name of [...filterNames, "order"]) byId(name).onchange = () => { rowsShown = pageOfRows; update({ [name]: byId(name).value }); };
  byId("more-rows").onclick = () => { rowsShown += 4 * pageOfRows; showRows(); };
}
