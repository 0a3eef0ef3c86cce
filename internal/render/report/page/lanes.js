// A timeline's data, unpacked as timeline.go packs it, and what lies in a stretch of it.

const unpackBytes = text => Uint8Array.from(atob(text ?? ""), c => c.charCodeAt(0));

// unpackColumns reads signed varints into an array for each name. Times pass 32 bits, so it cannot shift.
function unpackColumns(text, names) {
  const packed = atob(text ?? ""), values = [];
  for (let i = 0, value = 0, scale = 1; i < packed.length; i++) {
    const byte = packed.charCodeAt(i);
    value += (byte & 127) * scale;
    scale *= 128;
    if (byte < 128) { values.push(value % 2 ? -(value + 1) / 2 : value / 2); value = 0; scale = 1; }
  }
  const length = values.length / names.length, columns = { length };
  names.forEach((name, n) => {
    const column = columns[name] = new Float64Array(length);
    for (let i = 0; i < length; i++) column[i] = values[i * names.length + n];
  });
  return columns;
}

// addUp turns columns of differences into times, each column counting from the one before.
function addUp(start, ...columns) {
  for (let i = 0; i < columns[0].length; i++) for (const column of columns) column[i] = start += column[i];
}

function unpackTimeline(packed) {
  const lanes = packed.lanes.map(lane => {
    const states = unpackColumns(lane.states, ["from", "ready", "to", "call", "peer", "cause"]), path = unpackColumns(lane.path, ["from", "to"]);
    addUp(packed.start, states.from, states.ready, states.to);
    addUp(packed.start, path.from, path.to);
    return { ...lane, states, path, shares: unpackBytes(lane.shares) };
  });
  const arrows = unpackColumns(packed.messages, ["arrived", "flight", "src", "dst", "comm", "tag", "size"]), laneOf = [];
  addUp(packed.start, arrows.arrived);
  lanes.forEach((lane, i) => { for (let rank = lane.rank; rank <= lane.last; rank++) laneOf[rank] ??= i; });
  return { ...packed, lanes, laneOf, arrows, whole: packed.windows.some(([from, to]) => from <= packed.start && to >= packed.end) };
}

// firstFrom returns the index of the first of some rising values that is at least t.
function firstFrom(values, t) {
  let low = 0;
  for (let high = values.length; low < high;) { const middle = (low + high) >> 1; if (values[middle] < t) low = middle + 1; else high = middle; }
  return low;
}

// touching returns the range of indexes of the states or legs that touch a stretch.
const touching = (list, [from, to]) => [firstFrom(list.to, from), firstFrom(list.from, to)];

// cover adds weight to each pixel, by the part of it that lies between two fractional pixels.
function cover(pixels, from, to, weight) {
  from = Math.max(0, from);
  to = Math.min(pixels.length, to);
  for (let x = Math.floor(from); x < to; x++) pixels[x] += weight * (Math.min(to, x + 1) - Math.max(from, x));
}

// shares gives for each pixel the parts of it that a lane waited, spent in MPI, lay on the critical path, and was recorded.
// Zoomed past the columns, "known" is the part that single states account for. The columns stand in for the rest.
function shares(t, lane, range, width) {
  const x = time => (time - range[0]) / (range[1] - range[0]) * width, step = (t.end - t.start) / t.columns;
  const [waiting, mpi, path, known, recorded] = Array.from({ length: 5 }, () => new Float32Array(width));
  const single = t.whole || x(step) - x(0) > 2 && t.windows.length > 0;
  cover(recorded, x(Math.max(t.start, lane.from)), x(Math.min(t.end, lane.to)), 1);
  if (single) {
    const s = lane.states;
    for (let [i, end] = touching(s, range); i < end; i++) {
      cover(waiting, x(s.from[i]), x(s.ready[i]), 1);
      cover(mpi, x(s.ready[i]), x(s.to[i]), 1);
      cover(known, x(s.from[i]), x(s.to[i]), 1);
    }
    for (let [i, end] = touching(lane.path, range); i < end; i++) cover(path, x(lane.path.from[i]), x(lane.path.to[i]), 1);
    for (const [from, to] of t.windows) cover(known, x(from), x(to), 1);
  }
  if (!t.whole) [waiting, mpi, path].forEach((pixels, channel) => {
    const summed = new Float32Array(width), last = Math.min(t.columns, (range[1] - t.start) / step);
    for (let c = Math.max(0, Math.floor((range[0] - t.start) / step)); c < last; c++) {
      cover(summed, x(t.start + c * step), x(t.start + (c + 1) * step), lane.shares[channel * t.columns + c] / 255);
    }
    for (let i = 0; i < width; i++) pixels[i] += summed[i] * Math.max(0, 1 - known[i]);
  });
  return { waiting, mpi, path, recorded, known: single ? known : null };
}
