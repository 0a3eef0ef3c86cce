// The view, which lives in the URL. Every value is text, and "" means all, none or the default.

const filterNames = ["rank", "from", "to", "subtype", "size"];
const stepNames = [...filterNames, "order", "story", "finding", "window", "lanes"]; // what belongs to one step
const state = {};

function readState() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of Object.keys(state)) delete state[name];
  for (const name of ["step", ...stepNames]) state[name] = "";
  for (const [name, value] of given) if (name in state || name.startsWith("zoom-")) state[name] = value;
}

// pair reads a range such as "10~20". Anything else is null.
function pair(text) {
  const [low, high] = (text ?? "").split("~").map(Number);
  return Number.isFinite(low) && high > low && Number.isFinite(high) ? [low, high] : null;
}

let lastChange = { names: "", at: 0 };

// update changes the view. Quick changes of one kind, as from a held key, are one step for Back.
function update(changes) {
  const names = Object.keys(changes).join(), again = names === lastChange.names && Date.now() - lastChange.at < 700;
  for (const [name, value] of Object.entries(changes)) state[name] = Array.isArray(value) ? value.join("~") : String(value ?? "");
  const hash = Object.entries(state).filter(([, value]) => value !== "").map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  lastChange = { names, at: Date.now() };
  if (hash !== location.hash.slice(1)) history[again ? "replaceState" : "pushState"](null, "", `#${hash}`);
  if (names === "story") showStory(); else render();
}

const cleared = () => Object.fromEntries(Object.keys(state).filter(name => name !== "step").map(name => [name, ""]));
