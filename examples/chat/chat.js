let timeline; // Always equal to export(store.state).

function apply({ op, path, value }) {
  const keys = path.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const key = keys.pop();
  const holder = keys.reduce((part, name) => part[name], timeline);
  if (op === "append") value = holder[key] + value;
  if (Array.isArray(holder)) holder.splice(key, op === "add" ? 0 : 1, ...(op === "remove" ? [] : [value]));
  else if (op === "remove") delete holder[key];
  // An agent chooses the keys of its payloads, and plain assignment to "__proto__" would set no key.
  else Object.defineProperty(holder, key, { value, writable: true, enumerable: true, configurable: true });
}

new EventSource("events").onmessage = (event) => {
  const part = JSON.parse(event.data);
  if (Array.isArray(part)) part.forEach(apply);
  else timeline = part;
  draw();
};

function draw() {
  const turns = timeline.sessions.flatMap((session) => session.turns);
  const lines = turns.flatMap((turn) => [
    ["prompt", turn.prompt?.text],
    ...turn.items.map((item) => [item.kind, item.text ?? `${item.kind}: ${item.title} (${item.status ?? item.option_id ?? "asked"})`]),
    ["error", turn.error?.message],
  ]);
  const paragraph = ([className, textContent]) => Object.assign(document.createElement("p"), { className, textContent });
  document.querySelector("main").replaceChildren(...lines.filter(([, text]) => text).map(paragraph));
  document.querySelector("button").disabled = turns.some((turn) => !turn.ended);
  scrollTo(0, document.body.scrollHeight);
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  fetch("prompt", { method: "POST", body: event.target.words.value }).catch(() => {});
  event.target.reset();
};
