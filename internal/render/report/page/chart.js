// Axes, and a uPlot chart with zooming by mouse and keyboard. Every scale is linear to
// uPlot. A logarithmic axis holds logarithms, so that zero and never can have a place.

function linearAxis(range, format) {
  return { range, at: v => v, ticks: (low, high, room) => roundTicks(low, high, room), format };
}

function roundTicks(low, high, room) {
  const least = Math.max(1, (high - low) / room), power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find(m => m * power >= least);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  return ticks;
}

// logAxis covers least to most. places names what lies beside that: { zero, never }.
function logAxis(least, most, format, places = {}, base = 10) {
  const log = v => Math.log(v) / Math.log(base);
  const low = Math.floor(log(least) + 1e-9), high = Math.max(low + 1, Math.ceil(log(most) - 1e-9));
  const gap = Math.max(0.6, (high - low) / 6), pad = (high - low) / 25;
  const zero = low - gap, never = high + gap;
  return {
    range: [(places.zero ? zero - pad : low) - pad, (places.never ? never + pad : high) + pad],
    at: v => v === null ? never : v === 0 ? zero : log(v),
    format: at => at === zero ? "0" : at === never ? "never" : format(base ** at),
    ticks(from, to, room) {
      const nth = Math.ceil((to - from) / room), ticks = places.zero ? [zero] : [];
      const multiples = base === 10 && (to - from) * 4 < room ? [1, 2, 5] : [1];
      for (let power = low; power <= high; power++) {
        if (power % nth === 0) ticks.push(...multiples.map(m => power + log(m)).filter(at => at <= high));
      }
      return [...ticks, ...(places.never ? [never] : [])].filter(at => at >= from && at <= to);
    },
  };
}

const leastDrag = 4; // pixels

class Chart {
  static all = [];

  // A timed chart has time across, and its zoom is the page's window. least is the narrowest zoom.
  constructor(id, title, { timed = false, height = 220, into = "charts", least = timed ? 10 : 0.2 } = {}) {
    Object.assign(this, { title, timed, height, least, key: timed ? "window" : id.replace("chart", "zoom") });
    Chart.all.push(this);
    this.heading = element("h3", {}, title);
    this.legend = element("div", { className: "legend muted" });
    this.readout = element("p", { className: "readout muted", ariaLive: "polite" });
    this.box = element("div", { id, className: "plot", tabIndex: 0, role: "application", ariaLabel: `Chart: ${title}` });
    this.box.setAttribute("aria-describedby", "help");
    this.box.onkeydown = event => this.press(event);
    const card = element("figure", { className: timed ? "card wide" : "card" }, this.heading, this.legend, this.box, this.readout);
    byId(into)?.append(card);
  }

  // show takes { x, y, legend, estimated, plain, paint(pen), dots: [{ x, y, message }], read(x, y, near), click(x, y), enter() }.
  show(spec = this.spec) {
    this.spec = spec;
    this.range = pair(state[this.key]) ?? spec.x.range;
    this.heading.textContent = this.title + (spec.estimated ? " ≈" : spec.dots && sampled ? " (the worst, and a sample)" : "");
    this.legend.replaceChildren(...legendItems(spec.legend));
    this.plot?.destroy();
    this.plot = new uPlot({
      width: this.box.clientWidth, height: this.height, padding: [8, 22, 0, 0], legend: { show: false },
      scales: { x: { time: false, range: () => this.range }, y: { range: () => spec.y.range } },
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [this.axis(spec.x, 28, u => u.width / (this.timed ? 120 : 72)), this.axis(spec.y, 68, u => u.height / 28, spec.plain)],
      cursor: {
        y: false, points: { show: false }, bind: { dblclick: () => null },
        // By default uPlot swallows a click if the mouse moved by a single pixel.
        drag: { x: true, y: false, setScale: false, dist: leastDrag, click() {} },
      },
      hooks: { draw: [u => this.paint(u)], setSelect: [u => this.select(u)] },
    }, [this.range, spec.y.range], this.box);
    const over = this.plot.over;
    over.onmousemove = event => this.hover(event);
    over.onmouseleave = () => { this.readout.textContent = ""; };
    over.ondblclick = () => { clearTimeout(this.pending); this.zoomTo(null); };
    over.onclick = event => {
      if (event.detail > 1 || this.plot.select.width >= leastDrag) return;
      const [m, ...others] = this.near(event), at = this.valuesAt(event);
      if (m) tell(m, others);
      // Acting at once would replace the chart under the second click of a double-click.
      else if (spec.click) this.pending = setTimeout(() => spec.click(...at), 250);
    };
  }

  axis(axis, size, room, plain) {
    const rule = { stroke: colour("rule"), width: 1 };
    return {
      size, stroke: colour("muted"), font: "12px system-ui, sans-serif", grid: { ...rule, show: !plain }, ticks: { ...rule, size: 4 },
      splits: (u, _, low, high) => axis.ticks(low, high, room(u)),
      values: (_, ticks) => ticks.map(at => axis.format(at)),
    };
  }

  paint(u) {
    const { ctx, bbox } = u;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    const pen = newPen(u);
    pen.dots(this.spec.dots ?? []);
    this.spec.paint?.(pen);
    ctx.restore();
  }

  select(u) {
    const { left, width } = u.select;
    if (width >= leastDrag) setTimeout(() => this.zoomTo([u.posToVal(left, "x"), u.posToVal(left + width, "x")]));
  }

  // zoomTo keeps the range within the data. null shows everything.
  zoomTo(range) {
    const [low, high] = this.spec.x.range;
    const width = range && Math.max(range[1] - range[0], this.least);
    const start = range && Math.max(low, Math.min(range[0], high - width));
    const round = v => this.timed ? Math.round(v) : +v.toFixed(3);
    update({ [this.key]: range && width < 0.999 * (high - low) ? [start, start + width].map(round) : "" });
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [low, high] = this.range, quarter = (high - low) / 4;
    const move = (a, b) => () => this.zoomTo([low + a * quarter, high + b * quarter]);
    const action = {
      "+": move(1, -1), "=": move(1, -1), "-": move(-2, 2), ArrowLeft: move(-1, -1), ArrowRight: move(1, 1),
      0: () => this.zoomTo(null), Enter: this.spec.enter ?? (() => this.tellWorst()),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  tellWorst() {
    const visible = this.spec.dots?.filter(d => d.x >= this.range[0] && d.x <= this.range[1]).map(d => d.message);
    const [worst] = ranked(visible ?? chosen(), "worst");
    if (worst) tell(worst);
  }

  valuesAt({ offsetX, offsetY }) {
    return [this.plot.posToVal(offsetX, "x"), this.plot.posToVal(offsetY, "y")];
  }

  offset({ offsetX, offsetY }, [x, y]) {
    return [this.plot.valToPos(x, "x") - offsetX, this.plot.valToPos(y, "y") - offsetY];
  }

  // near returns the messages whose dots lie under the mouse, the nearest first.
  near(event) {
    return (this.spec.dots ?? []).map(d => [Math.hypot(...this.offset(event, [d.x, d.y])), d.message])
      .filter(([distance]) => distance < 8).sort((a, b) => a[0] - b[0]).map(([, m]) => m);
  }

  nearLine(event, from, to) {
    const [ax, ay] = this.offset(event, from), [bx, by] = this.offset(event, to), dx = bx - ax, dy = by - ay;
    const along = Math.max(0, Math.min(1, -(ax * dx + ay * dy) / (dx * dx + dy * dy || 1)));
    return Math.hypot(ax + along * dx, ay + along * dy) < 3;
  }

  hover(event) {
    const [m, ...others] = this.near(event);
    this.plot.over.style.cursor = m ? "pointer" : "crosshair";
    this.readout.textContent = m
      ? `${m.src} → ${m.dst}, ${subtypeName(m)}, ${bytes(m.size)}: ${m.stall === null ? "not delivered" : `stall ${duration(m.stall)}`}` +
        (others.length ? `; ${count(others.length)} more here` : "")
      : this.spec.read?.(...this.valuesAt(event), (from, to) => this.nearLine(event, from, to)) ?? "";
  }
}

// newPen draws in the units of the axes. Colours are named as in the style sheet.
function newPen(u) {
  const ctx = u.ctx, pixel = uPlot.pxRatio;
  const x = v => u.valToPos(v, "x", true), y = v => u.valToPos(v, "y", true);
  const trace = points => { ctx.beginPath(); points.forEach(([a, b]) => ctx.lineTo(x(a), y(b))); };
  const colours = {}, paint = name => colours[name] ??= colour(name);
  return {
    ctx, pixel, box: u.bbox,
    arrow(name, from, to) {
      ctx.globalAlpha = 0.6;
      this.line(name, [from, to], 0.8);
      ctx.fillStyle = paint(name);
      ctx.fillRect(x(to[0]) - 1.5 * pixel, y(to[1]) - 1.5 * pixel, 3 * pixel, 3 * pixel);
      ctx.globalAlpha = 1;
    },
    // label writes a text between two places, if it fits.
    label(text, from, to, at) {
      Object.assign(ctx, { font: `${11 * pixel}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
      const width = ctx.measureText(text).width + 6 * pixel, middle = (x(from) + x(to)) / 2;
      if (width > x(to) - x(from)) return;
      ctx.fillStyle = paint("card");
      ctx.fillRect(middle - width / 2, y(at) - 7 * pixel, width, 14 * pixel);
      ctx.fillStyle = paint("ink");
      ctx.fillText(text, middle, y(at));
    },
    line(name, points, width = 1.5, dashes = []) {
      trace(points);
      Object.assign(ctx, { strokeStyle: paint(name), lineWidth: width * pixel, lineJoin: "round" });
      ctx.setLineDash(dashes.map(d => d * pixel));
      ctx.stroke();
    },
    area(name, points) {
      trace(points);
      ctx.fillStyle = paint(name);
      ctx.fill();
    },
    boxes(name, boxes) {
      ctx.fillStyle = paint(name);
      for (const [x0, y0, x1, y1] of boxes) ctx.fillRect(x(x0), y(y1), Math.max(pixel, x(x1) - x(x0)), y(y0) - y(y1));
    },
    dots(dots) {
      const side = (dots.length < 300 ? 5 : 3) * pixel;
      ctx.globalAlpha = dots.length < 300 ? 0.7 : 0.45;
      for (const name of ["fine", "stalled", "ink"]) {
        ctx.fillStyle = paint(name);
        for (const d of dots) if (d.colour === name) ctx.fillRect(x(d.x) - side / 2, y(d.y) - side / 2, side, side);
      }
      ctx.globalAlpha = 1;
    },
  };
}
