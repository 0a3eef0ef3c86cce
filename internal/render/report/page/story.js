// One message's story, in words, as bars and as a list of moments.

let nearby = []; // the messages whose dots lie under the one told

function tell(m, others = []) {
  nearby = [m, ...others].slice(0, 40);
  update({ story: m.id });
}

function wireStory() {
  const story = byId("story");
  story.onclose = () => { if (!story.open && state.story !== "") update({ story: "" }); };
  story.onclick = event => {
    const { left, right, top, bottom } = story.getBoundingClientRect(), { clientX: x, clientY: y } = event;
    // The second click of a double-click lands on the backdrop.
    if (event.detail < 2 && event.target === story && (x < left || x > right || y < top || y > bottom)) story.close();
  };
}

function showStory() {
  const m = state.story === "" ? null : messages.find(m => m.id === +state.story);
  if (!m) return byId("story").close();
  const host = rank => `rank ${rank}` + (data.hosts?.[rank] ? ` (${data.hosts[rank]})` : "");
  const first = m.posted, last = m.ended;
  const others = meanwhile(m, first, last);
  byId("story-title").textContent = `From ${host(m.src)} to ${host(m.dst)}`;
  byId("story-body").replaceChildren(
    element("p", { className: "muted" }, `${subtypeName(m)} · tag ${m.tag} · ${count(m.size)} bytes`),
    element("p", {}, [...beforeReady(m), ...afterReady(m)].join(" ")),
    element("div", { className: "gantt", ariaHidden: "true" }, ...track(m, m.send, "Send", first, last), ...track(m, m.recv, "Receive", first, last)),
    element("div", { className: "legend muted" }, ...legendItems([["waiting", "other end not yet posted"], ["fine", "both posted"], ["stalled", "both posted, and stalled"]])),
    element("h3", {}, `Moments, from ${duration(first, 6)}`),
    element("table", { className: "numbers" }, ...moments(m).map(([t, text]) =>
      element("tr", {}, element("td", {}, (t < first ? "" : "+") + duration(t - first, 4)), element("td", {}, text)))),
    ...(others.length ? [element("h3", {}, "Meanwhile"), element("ul", {}, ...others.map(text => element("li", {}, text)))] : []),
    ...(nearby.length > 1 && nearby.includes(m) ? [element("h3", {}, "Other messages under this dot"), element("p", { className: "legend" },
      ...nearby.filter(other => other !== m).map(other => element("button", { type: "button", className: "link", onclick: () => update({ story: other.id }) },
        `${other.src} → ${other.dst}, tag ${other.tag}`)))] : []));
  if (byId("story").open) byId("story-title").focus(); else byId("story").showModal();
}

function beforeReady(m) {
  if (m.ready === null) {
    if (m.send.posted === null && m.recv.posted === null) return ["The run ended before either end was posted."];
    const [rank, what] = m.send.posted === null ? [m.src, "send"] : [m.dst, "receive"];
    return [`There is no record that rank ${rank} posted the ${what}.`];
  }
  if (m.lateSender > 0) return [`The receive waited ${duration(m.lateSender)} for rank ${m.src} to post the send.`];
  if (m.lateReceiver > 0) return [`The send waited ${duration(m.lateReceiver)} before rank ${m.dst} posted the receive.`];
  return [];
}

function afterReady(m) {
  const sentences = [[m.recv, "receive"], [m.send, "send"]].filter(([e]) => e.posted !== null && e.done === null)
    .map(([e, what]) => `The ${what} never completed: it had waited ${duration(data.end - e.posted)} when the records end.`);
  if (m.sendStall > Math.max(data.threshold, m.stall)) sentences.push(`The send stalled for ${duration(m.sendStall)}, which is above the threshold.`);
  const cause = m.cause && m.cause !== "unexplained" ? [`The likeliest cause is ${m.cause}, on rank ${m.blamed}.`] : [];
  if (m.stall === null) return [...sentences, ...cause];
  const verdict = `${m.stall > data.threshold ? "above" : "within"} the threshold of ${duration(data.threshold)}`;
  sentences.unshift(`With both ends posted, the receive took ${duration(m.transit)}` + (data.idle
    ? `. An idle path takes ${duration(m.idle)}, so the stall is ${duration(m.stall)}, ${verdict}.`
    : `, ${verdict}. A log cannot tell slow transport from nobody polling; a recording can.`));
  return [...sentences, ...cause];
}

function track(m, end, name, first, last) {
  const percent = t => 100 * t / Math.max(1, last - first);
  const bar = (from, to, colour) => from === null || to < from ? "" :
    element("span", { style: `left: ${percent(from - first)}%; width: ${percent(to - from)}%; background: var(--${colour})` });
  const done = end.done ?? data.end, ready = Math.min(m.ready ?? done, done);
  const stalled = done - ready - m.idle > data.threshold;
  return [`${name}, rank ${end.rank}`, element("div", { className: "track" },
    bar(end.posted, ready, "waiting"), m.ready !== null && m.ready <= done ? bar(ready, done, stalled ? "stalled" : "fine") : "")];
}

function moments(m) {
  const known = t => t !== null && t !== undefined, all = [];
  const sendCall = !data.idle ? "the send" : m.sync ? "MPI_Issend" : "MPI_Isend";
  for (const [e, what, call] of [[m.send, "send", sendCall], [m.recv, "receive", data.idle ? "MPI_Irecv" : "the receive"]]) {
    const late = known(e.due) && e.posted > e.due ? `, ${duration(e.posted - e.due)} after it was due` : "";
    const took = known(e.returned) ? `; the call takes ${duration(e.returned - e.posted)}` : "";
    const tests = known(e.tested) ? `, at test ${count(e.tests)}, which takes ${duration(e.done - e.tested)}` : "";
    all.push([e.posted, `Rank ${e.rank} posts ${call}${late}${took}`],
      [e.missed, `Rank ${e.rank} last finds the ${what} unfinished`],
      [e.done, `Rank ${e.rank} finds the ${what} complete${tests}`]);
  }
  return all.filter(([t]) => known(t)).sort((a, b) => a[0] - b[0]);
}

const eventWords = {
  post: "a post call ran for", test: "a test call ran for", gap: "a thread lost", compute: "a worker computed for",
  "sends-unpolled": "no send was tested for", "recvs-unpolled": "no receive was tested for",
};

// meanwhile lists the findings and long events on either rank that overlap the message most.
function meanwhile(m, first, last) {
  const overlap = (start, end) => Math.max(0, Math.min(end, last) - Math.max(start, first));
  const most = (items, time) => items.filter(item => item.rank === m.src || item.rank === m.dst)
    .map(item => [item, time(item)]).filter(([, t]) => t > (last - first) / 50).sort((a, b) => b[1] - a[1]).slice(0, 3);
  return [
    ...most(data.findings, f => f.when.reduce((sum, [start, end]) => sum + overlap(start, end), 0))
      .map(([f, t]) => `The finding ${f.cause} on rank ${f.rank} covers at least ${duration(t)} of this time.`),
    ...most(data.events.filter(e => eventWords[e.kind]), e => overlap(e.start, e.end))
      .map(([e]) => `On rank ${e.rank}, ${eventWords[e.kind]} ${duration(e.end - e.start)}` +
        (e.message === m.id ? " on this message" : "") + (e.queued > 0 ? `, of which ${duration(e.queued)} was spent waiting for a core.` : ".")),
  ];
}
