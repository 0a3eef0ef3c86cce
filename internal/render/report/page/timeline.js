// The timeline of ranks, and the chart of steps.

const timelineChart = new Chart("chart-timeline", "The state of each rank", { timed: true, into: "timeline-chart" });
const mostArrows = 1500; // more hide the states
let timeline;

const stateNames = () => data.rows
  ? { computing: "no request open", waiting: "only requests whose other end is not yet posted", mpi: "a request with both ends posted" }
  : { computing: "computing", waiting: "waiting for another rank", mpi: "MPI's own time" };

// visibleLanes returns the first lane shown, and their number.
function visibleLanes() {
  const [low, high] = pair(state.lanes) ?? [0, Infinity], all = timeline.lanes;
  const first = Math.max(0, all.findIndex(lane => lane.last >= low));
  return [first, Math.max(1, all.findLastIndex(lane => lane.rank < high) + 1 - first)];
}

// arrowsIn returns the messages that arrive in a stretch, or null if they are too many to draw.
function arrowsIn(range) {
  if (data.rows) {
    const list = messages.filter(m => m.stall !== null && matches(m) && m.recv.done >= range[0] && m.recv.done <= range[1]);
    return list.length > mostArrows / 5 ? null : list.map(m => ({ ...m, sent: m.send.posted, arrived: m.recv.done, name: subtypeName(m) }));
  }
  const a = timeline.arrows, first = firstFrom(a.arrived, range[0]), end = firstFrom(a.arrived, range[1] + (range[1] - range[0]) / 2);
  const inView = timeline.whole || range[1] - range[0] < 4 * Math.max(...timeline.windows.map(([from, to]) => to - from));
  return end - first > mostArrows || !inView ? null : Array.from({ length: end - first }, (_, n) => first + n).map(i => ({
    sent: a.arrived[i] - a.flight[i], arrived: a.arrived[i], src: a.src[i], dst: a.dst[i], tag: a.tag[i], size: a.size[i], name: timeline.comms[a.comm[i]],
  }));
}

function showTimeline() {
  const range = timeWindow() ?? timeAxis.range, [first, n] = visibleLanes(), arrows = arrowsIn(range), chosen = chosenFinding();
  const height = Math.max(90, Math.min(520, 64 * n)), nth = Math.ceil(15 * n / height), middle = lane => first + n - lane - 0.5;
  const laneAt = y => timeline.lanes[first + Math.max(0, Math.min(n - 1, Math.floor(n - y)))];
  const y = {
    range: [0, n], format: at => `rank ${laneAt(at).name}`.replace(/^rank (?=.{5})/, ""),
    ticks: () => Array.from({ length: Math.ceil(n / nth) }, (_, i) => middle(first + i * nth)),
  };
  timelineChart.height = height + 36;
  timelineChart.show({
    x: timeAxis, y, plain: true,
    legend: [...Object.entries(stateNames()), ["ink", "critical path (thick line)"], ["", arrows ? "thin lines: messages" : "zoom in to see messages"],
      ...(chosen ? [[chosen.cause, `${chosen.cause} on rank ${chosen.rank}`]] : [])],
    paint(pen) {
      paintLanes(pen, range, first, n);
      if (chosen) paintFinding(pen, chosen, n, middle);
      for (const m of arrows ?? []) pen.arrow("ink", [m.sent, middle(timeline.laneOf[m.src])], [m.arrived, middle(timeline.laneOf[m.dst])]);
      if (height / n >= 18) paintNames(pen, range, first, n, middle);
    },
    read: (t, at, near) => describeArrow(arrows, middle, near) ?? describeState(laneAt(at), t),
    click: (t, at) => { const lane = laneAt(at), i = stateAt(lane, t); if (i >= 0 && !data.rows) goToState(lane, i); },
    enter: () => goToLongest(range, () => true),
  });
  const summed = !timeline.whole && !timeline.windows.some(([from, to]) => from <= range[0] && to >= range[1]);
  byId("summed").hidden = !summed;
  byId("nearest").hidden = timeline.windows.length === 0;
  byId("lanes").hidden = timeline.lanes.length <= 12;
  [byId("first-rank").value, byId("last-rank").value] = [timeline.lanes[first].rank, timeline.lanes[first + n - 1].last];
}

// paintLanes stacks each lane's shares pixel by pixel. Lanes thinner than a pixel are averaged, and their colours mixed.
function paintLanes({ ctx, box, pixel }, range, first, n) {
  const width = Math.round(box.width), height = Math.round(box.height), image = ctx.createImageData(width, height), out = image.data;
  const [card, computing, waiting, mpi, ink] = ["card", "computing", "waiting", "mpi", "ink"].map(name => {
    ctx.fillStyle = colour(name);
    return [1, 3, 5].map(i => parseInt(ctx.fillStyle.slice(i, i + 2), 16));
  });
  const rows = Math.min(n, height), clamp = v => v < 0 ? 0 : v > 1 ? 1 : v;
  for (let row = 0; row < rows; row++) {
    const members = timeline.lanes.slice(first + Math.floor(row * n / rows), first + Math.floor((row + 1) * n / rows));
    const s = members.map(lane => shares(timeline, lane, range, width)).reduce((sum, other) => {
      for (const name of ["waiting", "mpi", "path", "recorded"]) other[name].forEach((v, x) => { sum[name][x] += v; });
      return sum;
    });
    const gap = height / rows >= 8 * pixel ? Math.round(1.5 * pixel) : 0;
    const top = Math.round(row * height / rows) + gap, tall = Math.round((row + 1) * height / rows) - gap - top, stacked = tall >= 4;
    for (let y = 0; y < tall; y++) {
      const below = stacked ? tall - 1 - y : 0, scale = (stacked ? tall : 1) / members.length, onPath = y < Math.max(1, Math.min(3 * pixel, tall / 4));
      for (let x = 0, at = 4 * width * (top + y); x < width; x++, at += 4) {
        const m = clamp(s.mpi[x] * scale - below), w = clamp((s.mpi[x] + s.waiting[x]) * scale - below) - m;
        const c = (1 - m - w) * clamp(s.recorded[x] / members.length), p = onPath ? clamp(s.path[x]) : 0;
        const strength = s.known ? 0.4 + 0.6 * clamp(s.known[x]) : 1;
        for (let k = 0; k < 3; k++) {
          const mixed = m * mpi[k] + w * waiting[k] + c * computing[k] + (1 - m - w - c) * card[k];
          out[at + k] = card[k] + strength * (mixed + p * (ink[k] - mixed) - card[k]);
        }
        out[at + 3] = 255;
      }
    }
  }
  ctx.putImageData(image, Math.round(box.left), Math.round(box.top));
}

function paintFinding(pen, { cause, rank, when }, n, middle) {
  const at = middle(timeline.laneOf[rank] ?? -9);
  pen.boxes(cause, when.map(([from, to]) => [from, at - 0.5, to, at - 0.32]));
  for (const t of when[0] ?? []) pen.line("ink", [[t, 0], [t, n]], 1, [3, 3]);
}

function paintNames(pen, range, first, n, middle) {
  for (let lane = first; lane < first + n; lane++) {
    const { states: s, from: begins, to: ends } = timeline.lanes[lane];
    pen.label("no record", Math.max(range[0], ends), range[1], middle(lane));
    pen.label("no record", range[0], Math.min(range[1], begins), middle(lane));
    for (let [i, end] = touching(s, range); i < end && timeline.calls; i++) {
      const from = Math.max(range[0], s.from[i]), to = Math.min(range[1], s.to[i]);
      if (to - from > (range[1] - range[0]) / 30) pen.label(timeline.calls[s.call[i]][0], from, to, middle(lane));
    }
  }
}

function stateAt(lane, t) {
  const i = firstFrom(lane.states.to, t);
  return lane.states.from[i] <= t ? i : -1;
}

function describeState(lane, t, i = stateAt(lane, t)) {
  const s = lane.states, who = `Rank ${lane.name}`;
  if (t < lane.from || t > lane.to) return `${who} has no record of this time.`;
  if (i < 0) return timeline.windows.some(([from, to]) => from <= t && t <= to) ? `${who} at ${duration(t, 6)}: ${stateNames().computing}.` : `${who} at ${duration(t, 6)}`;
  const waited = s.ready[i] - s.from[i], length = `${duration(s.to[i] - s.from[i])} from ${duration(s.from[i], 7)}`;
  if (data.rows) return `${who}, ${length}: ${stateNames()[waited ? "waiting" : "mpi"]}.`;
  const [name, site] = timeline.calls[s.call[i]], cause = data.causes[s.cause[i]];
  return `${who}: ${name}${site && ` at ${site}`}, ${length}.` +
    (waited ? ` It waited ${duration(waited)}${s.peer[i] >= 0 ? ` for rank ${s.peer[i]}` : ""}${cause ? ` (${cause})` : ""}.` : "");
}

function describeArrow(arrows, middle, near) {
  const m = arrows?.find(m => near([m.sent, middle(timeline.laneOf[m.src])], [m.arrived, middle(timeline.laneOf[m.dst])]));
  return m && `Message ${m.src} → ${m.dst}, ${m.name}, tag ${m.tag}, ${bytes(m.size)}: received ${duration(m.arrived - m.sent)} after it was sent.`;
}

const around = ([from, to]) => [Math.floor(from - (to - from) / 4 - 5), Math.ceil(to + (to - from) / 4 + 5)];

// lanesAround changes the ranks in view only where one would be too thin to find.
function lanesAround(rank) {
  const [first, n] = visibleLanes(), lane = timeline.laneOf[rank];
  return lane === undefined || (n <= 64 && lane >= first && lane < first + n) ? {} : { lanes: [Math.max(0, rank - 12), rank + 12] };
}

function goToState(lane, i) {
  update({ window: around([lane.states.from[i], lane.states.to[i]]), ...lanesAround(lane.rank) });
  timelineChart.readout.textContent = describeState(lane, lane.states.from[i], i);
}

// goToLongest zooms to the longest state in a stretch whose call passes a test.
function goToLongest(range, test) {
  let best = null;
  for (const lane of timeline.lanes) {
    for (let s = lane.states, [i, end] = touching(s, range); i < end; i++) {
      const length = s.to[i] - s.from[i];
      if (length > (best?.length ?? -1) && test(timeline.calls?.[s.call[i]])) best = { lane, i, length };
    }
  }
  if (best) goToState(best.lane, best.i);
  else timelineChart.readout.textContent = "The page holds no such call.";
}

function goToNearestWindow() {
  const [from, to] = timeWindow() ?? timeAxis.range, distance = ([a, b]) => Math.abs(a + b - from - to);
  update({ window: timeline.windows.reduce((best, w) => distance(w) < distance(best) ? w : best) });
}

const stepsChart = data.bars.length ? new Chart("chart-steps", "The time of each step", { into: "steps-chart", height: 200, least: 4 }) : null;

function showSteps() {
  const names = ["waiting", "mpi", "computing", "outside"], bars = data.bars, total = bar => names.reduce((sum, name) => sum + (bar.shares[name] ?? 0), 0);
  const labels = Object.fromEntries([...document.querySelectorAll("#budget [data-state]")].map(part => [part.dataset.state, part.dataset.name]));
  const barAt = x => bars.find(bar => x >= bar.first - 0.5 && x <= bar.last + 0.5), half = bars.at(-1).last - bars[0].first > 200 ? 0.5 : 0.4;
  stepsChart?.show({
    x: linearAxis([bars[0].first - 0.7, bars.at(-1).last + 0.7], count), y: linearAxis([0, 1.03 * Math.max(1, ...bars.map(total))], t => t ? duration(t) : "0"),
    legend: [...Object.entries(labels), ...(bars[0].last > bars[0].first ? [["", "a bar shows the longest of its steps"]] : [])],
    paint(pen) {
      for (const bar of bars) names.reduce((low, name) => {
        pen.boxes(name, [[bar.first - half, low, bar.last + half, low + (bar.shares[name] ?? 0)]]);
        return low + (bar.shares[name] ?? 0);
      }, 0);
    },
    read(x) {
      const bar = barAt(x);
      return bar && `Step ${bar.step}: ` + Object.entries(labels).map(([name, label]) => `${label} ${duration(bar.shares[name])}`).join("; ");
    },
    click(x) { const bar = barAt(x); if (bar) goToStep(bar.step, [bar.shares.from, bar.shares.from + bar.shares.span]); },
  });
}
