// The page as a whole: which step it shows, and the ways into it.

let part = null;

const chosenFinding = () => data.findings.find(f => `${f.cause}~${f.rank}` === state.finding);

function render() {
  const wanted = whole.parts.find(p => String(p.step) === state.step) ?? whole.parts[0];
  if (wanted !== part) loadPart(part = wanted);
  for (const section of all("[data-part]")) section.hidden = +section.dataset.part !== data.step;
  for (const row of all("[data-finding]")) row.classList.toggle("chosen", row.dataset.finding === state.finding && !row.dataset.step);
  if (byId("step")) byId("step").value = data.step;
  if (stepsChart) showSteps();
  showTimeline();
  if (data.rows) showMessages();
  showStory();
}

function loadPart(next) {
  data = { ...whole, events: [], ...next };
  sampled = data.weight > 1;
  messages = (data.rows ?? []).map(unpack);
  timeline = unpackTimeline(data.timeline);
  const margin = (data.end - data.start) / 200;
  timeAxis = linearAxis([data.start - margin, data.end + margin], t => t ? duration(t, 12) : "0");
  if (data.rows) prepareMessages();
}

function reveal(id) {
  byId(id).scrollIntoView();
  if (id === "timeline") timelineChart.box.focus({ preventScroll: true });
}

const holds = step => whole.parts.some(p => p.step === step);

// goToStep zooms a recording to a step, and opens a log's if the page holds it.
function goToStep(step, stretch) {
  if (!data.rows) {
    update({ window: stretch, finding: "" });
    reveal("timeline");
  } else if (holds(step)) {
    update({ ...cleared(), step });
    reveal("one-step");
  } else {
    stepsChart.readout.textContent = `The page holds only the worst steps. For this one, run report with --step ${step}.`;
  }
}

// goToFinding zooms to the longest stretch that it cost. One that sums many steps opens its worst step first.
function goToFinding({ finding, step }) {
  if (step && !holds(+step)) return goToStep(+step);
  const { findings } = step ? whole.parts.find(p => p.step === +step) : data, found = findings.find(f => `${f.cause}~${f.rank}` === finding);
  const inside = found?.when[0] && (step || found.when[0][0] < data.end && found.when[0][1] > data.start);
  update({ ...cleared(), ...(step ? { step } : {}), finding, window: inside ? around(found.when[0]) : "", ...(found && !step ? lanesAround(found.rank) : {}) });
  reveal("timeline");
  if (!found) timelineChart.readout.textContent = "This finding comes from another pass; --pass shows it.";
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  render();
}

function wireTables() {
  for (const row of all("[data-finding]")) row.onclick = () => { if (getSelection().isCollapsed) goToFinding(row.dataset); };
  for (const button of all("[data-open]")) button.onclick = () => goToStep(+button.dataset.open, [+button.dataset.from, +button.dataset.from + +button.dataset.span]);
  for (const button of all("[data-go]")) button.onclick = () => reveal(button.dataset.go);
  for (const button of all("[data-sender]")) button.onclick = () => {
    update({ ...cleared(), from: button.dataset.sender, to: button.dataset.receiver, order: "openFor" });
    reveal("worst");
  };
  for (const button of all("[data-function]")) button.onclick = () => {
    goToLongest([data.start, data.end], ([name, site]) => name === button.dataset.function && site === button.dataset.site);
    reveal("timeline");
  };
  for (const table of all("table:has(tr[hidden])")) {
    const folded = [...table.querySelectorAll("tr[hidden]")], button = element("button", { type: "button", className: "more" }, `Show ${folded.length} more`);
    table.after(button);
    button.onclick = () => {
      folded.forEach(row => { row.hidden = false; });
      folded[0].querySelector("button")?.focus();
      button.remove();
    };
  }
}

// Paper is narrower than most windows, and white.
function wirePrinting() {
  let dark;
  addEventListener("beforeprint", () => {
    dark = document.documentElement.dataset.theme === "dark";
    document.body.classList.add("paper");
    setTheme(false);
  });
  addEventListener("afterprint", () => {
    document.body.classList.remove("paper");
    setTheme(dark);
  });
}

function start() {
  readState();
  wireTables();
  wireStory();
  wirePrinting();
  addEventListener("popstate", () => { readState(); render(); });
  for (const button of all(".reset")) button.onclick = () => update(cleared());
  byId("step")?.addEventListener("change", () => update({ ...cleared(), step: byId("step").value }));
  byId("nearest").onclick = goToNearestWindow;
  byId("lanes").onchange = () => update({ lanes: [+byId("first-rank").value, +byId("last-rank").value + 1] });
  byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.onchange = () => setTheme(dark.matches);
  setTheme(dark.matches);
  if (state.window || state.finding) reveal("timeline");
  new ResizeObserver(() => {
    for (const chart of Chart.all) if (chart.plot && chart.plot.width !== chart.box.clientWidth) chart.show();
    if (data.rows) document.documentElement.style.setProperty("--filters", `${byId("filters").offsetHeight}px`);
  }).observe(document.body);
}

start();
