// What each chart shows. Axes follow all messages, so that filters do not move them.

const charts = {
  stalls: new Chart("chart-stalls", "Each message's stall, by when both ends were posted", { timed: true, height: 250 }),
  flight: new Chart("chart-flight", "Requests in flight", { timed: true, height: 200 }),
  histogram: new Chart("chart-histogram", "Messages by stall"),
  tail: new Chart("chart-tail", "Share with at least this transit"),
  size: new Chart("chart-size", "Transit by size"),
};

let everything, undelivered, stallAxis, transitAxis, sizeAxis, dotLegend;
const binEdge = bin => data.threshold * 10 ** (bin * data.binWidth);

function durationAxis(values, zero) {
  const positive = values.filter(v => v > 0);
  const least = positive.reduce((a, b) => Math.min(a, b), data.threshold);
  const most = positive.reduce((a, b) => Math.max(a, b), data.threshold);
  return logAxis(Math.max(1, least), most, duration, { zero: zero || values.includes(0), never: undelivered });
}

function setAxes() {
  everything = data.exact.all;
  undelivered = everything.delivered < everything.messages || messages.some(m => m.stall === null && m.openFor !== null);
  stallAxis = durationAxis([...Object.keys(everything.bins ?? {}).map(bin => binEdge(bin - 0.5)), everything.worst || 1], everything.zero > 0);
  transitAxis = durationAxis([...messages.map(m => m.transit), ...(data.idle?.local ?? []).slice(0, 1).map(p => p.time)], false);
  sizeAxis = logAxis(
    messages.reduce((least, m) => Math.min(least, m.size || least), Math.max(1, messages[0]?.size ?? 1)),
    messages.reduce((most, m) => Math.max(most, m.size), 1), bytes, { zero: messages.some(m => m.size === 0) }, 2);
  dotLegend = [["fine", "not stalled"], ["stalled", "stalled"], ...(undelivered ? [["ink", "never delivered"]] : [])];
}

// dotsOf leaves out the requests that finished with no partner, since they have no stall.
function dotsOf(list, x, y) {
  return list.filter(m => !m.lone || m.openFor !== null).map(m => ({
    x: x(m), y: y(m), message: m, colour: m.stall === null ? "ink" : m.stall > data.threshold ? "stalled" : "fine",
  }));
}

function showStalls(list) {
  // A message that began before the window, or was ready after it, sits at its edge.
  const level = stallAxis.at(data.threshold), [from, to] = timeWindow() ?? timeAxis.range, inset = (to - from) / 400;
  charts.stalls.show({
    x: timeAxis, y: stallAxis, legend: [...dotLegend, ["", `dashed: threshold, ${duration(data.threshold)}`], ["", "click a dot for its story"]],
    dots: dotsOf(list, m => timeWindow() ? Math.min(Math.max(m.at, from + inset), to - inset) : m.at, m => stallAxis.at(m.stall)),
    paint: pen => pen.line("ink", charts.stalls.range.map(t => [t, level]), 1, [5, 4]),
  });
}

// inFlight gives the mean number in each column of the requests that span(m) times.
function inFlight(list, [from, to], columns, span) {
  const changes = new Float64Array(columns + 2), levels = [];
  const change = (t, by) => {
    const at = Math.min(Math.max((t - from) / (to - from), 0), 1) * columns, column = Math.floor(at);
    changes[column] += by * (column + 1 - at);
    changes[column + 1] += by * (at - column);
  };
  for (const m of list) {
    const [rank, start, end] = span(m);
    if (start === null || start >= (end ?? data.end) || (state.rank !== "" && rank !== +state.rank)) continue;
    change(start, m.weight);
    change(end ?? data.end, -m.weight);
  }
  for (let column = 0, level = 0; column < columns; column++) levels.push(Math.max(0, level += changes[column]));
  return levels;
}

function showFlight(list) {
  const range = timeWindow() ?? timeAxis.range, columns = 500, width = (range[1] - range[0]) / columns;
  const [posted, ready, sends] = [
    m => [m.dst, m.recv.posted, m.recv.done], m => [m.dst, m.ready, m.recv.done], m => [m.src, m.send.posted, m.send.done],
  ].map(span => inFlight(list, range, columns, span));
  const top = Math.max(1, ...posted, ...sends);
  const outline = levels => levels.flatMap((n, i) => [[range[0] + i * width, n], [range[0] + (i + 1) * width, n]]);
  const found = data.findings.filter(f => f.when.length && (state.rank === "" || f.rank === +state.rank));
  const shown = [...new Set(found.map(f => f.cause))];
  const strip = i => [top * (1.06 + 0.08 * i), top * (1.12 + 0.08 * i)];
  const y = linearAxis([0, strip(shown.length)[0]], count);
  charts.flight.show({
    x: timeAxis, y: { ...y, ticks: (low, _, room) => y.ticks(low, top, room) }, estimated: sampled,
    legend: [["fine", "receives"], ["waiting", "receives whose send is not yet posted"], ["ink", "sends (line)"],
      ...shown.map(cause => [cause, cause])],
    paint(pen) {
      pen.area("waiting", [[range[0], 0], ...outline(posted), [range[1], 0]]);
      pen.area("fine", [[range[0], 0], ...outline(ready), [range[1], 0]]);
      pen.line("ink", outline(sends), 1);
      for (const f of found) {
        const [low, high] = strip(shown.length - 1 - shown.indexOf(f.cause));
        pen.boxes(f.cause, f.when.map(([start, end]) => [start, low, end, high]));
      }
    },
    read(t) {
      const i = Math.min(columns - 1, Math.max(0, Math.floor((t - range[0]) / width)));
      return `At ${duration(t, 5)}: receives ${count(posted[i])}, of which ${count(ready[i])} have their send posted; sends ${count(sends[i])}`;
    },
  });
}

function showHistogram(s) {
  const bars = Object.entries(s.bins).map(([bin, n]) => ({
    n, x: stallAxis.at(binEdge(bin - 0.5)), colour: bin > 0 ? "stalled" : "fine", text: `${duration(binEdge(bin - 1))} to ${duration(binEdge(+bin))}`,
  }));
  bars.push({ n: s.zero, x: stallAxis.at(0), colour: "fine", text: "No stall" });
  bars.push({ n: s.messages - s.delivered + s.stranded, x: stallAxis.at(null), colour: "ink", text: "Never delivered" });
  const drawn = bars.filter(bar => bar.n > 0.5), half = 0.45 * data.binWidth;
  const y = logAxis(1, Math.max(1, ...drawn.map(bar => bar.n)), count);
  y.range[0] = -0.3;
  charts.histogram.show({
    x: stallAxis, y, estimated: s.estimated, legend: dotLegend,
    paint(pen) {
      drawn.forEach(bar => pen.boxes(bar.colour, [[bar.x - half, y.range[0], bar.x + half, y.at(bar.n)]]));
      pen.line("ink", y.range.map(at => [stallAxis.at(data.threshold), at]), 1, [5, 4]);
    },
    read(x) {
      const bar = drawn.find(bar => Math.abs(bar.x - x) <= data.binWidth / 2);
      return bar && `${bar.text}: ${count(bar.n)}`;
    },
  });
}

function showTail(list) {
  const sorted = list.filter(m => !m.lone).map(m => [transitAxis.at(m.transit), m.weight]).sort((a, b) => a[0] - b[0]);
  const total = sorted.reduce((sum, [, weight]) => sum + weight, 0);
  const percent = share => `${+(100 * share).toPrecision(3)}%`;
  const y = logAxis(1 / Math.max(10, total), 1, percent), points = [];
  let left = total;
  for (const [x, weight] of sorted) {
    points.push([x, y.at(left / total)]);
    left -= weight;
    points.push([x, left > 0.5 ? y.at(left / total) : y.range[0]]);
  }
  charts.tail.show({
    x: transitAxis, y, estimated: sampled, legend: [["fine", "messages"]],
    paint: pen => pen.line("fine", points, 2),
    read(x) {
      const point = points.find(([at]) => at >= x);
      return point && `${percent(10 ** point[1])} took at least ${transitAxis.format(point[0])}`;
    },
  });
}

function showSize(list) {
  const paths = [[data.idle?.local, []], [data.idle?.remote, [5, 4]]].filter(([curve]) => curve?.length);
  charts.size.show({
    x: sizeAxis, y: transitAxis, legend: [...dotLegend, ...paths.map(([, dashes]) => ["", dashes.length ? "dashed: idle, between hosts" : "line: idle path"])],
    dots: dotsOf(list, m => sizeAxis.at(m.size), m => transitAxis.at(m.transit)),
    paint(pen) {
      for (const [curve, dashes] of paths) {
        pen.line("ink", curve.map(p => [sizeAxis.at(p.size || 1), transitAxis.at(p.time || 1)]), 1.5, dashes);
      }
    },
  });
}
