import { apply } from "./patches.js";

const [main, form, warning] = ["main", "form", "[role=alert]"].map((name) => document.querySelector(name));
const LOST = "The connection to the server is lost. Trying again…";
export let timeline; // Always equal to the store's export, with its projections.

const events = new EventSource("events");
events.onopen = () => (warning.textContent = "");
events.onerror = () => (warning.textContent = LOST);
events.onmessage = (event) => {
  timeline = apply(timeline, JSON.parse(event.data));
  draw();
};

async function act(action) {
  const response = await fetch("act", { method: "POST", body: JSON.stringify(action) }).catch(() => null);
  warning.textContent = response ? await response.text() : LOST;
  return response?.ok;
}

form.stop.onclick = () => act({ cancel: true });
form.onsubmit = async (event) => {
  event.preventDefault();
  if (await act({ prompt: form.words.value })) form.reset();
};

// Strings become text nodes, so nothing that an agent sends is read as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function draw() {
  const wasAtEnd = innerHeight + scrollY >= document.body.scrollHeight - 40;
  const turns = timeline.sessions.flatMap((session) => session.turns.map((turn) => [session.id, turn]));
  turns.forEach(([sessionId, turn], place) => {
    const isMarked = timeline.projections.bookmarks.some(([of, id]) => of === sessionId && id === turn.id);
    const old = main.children[place];
    if (old?.turn === turn && old.isMarked === isMarked) return; // What no patch touched is the same object.
    const node = element("article", { turn, isMarked }, ...ofTurn(sessionId, turn, isMarked));
    node.classList.toggle("new-session", place > 0 && turns[place - 1][0] !== sessionId);
    old ? old.replaceWith(node) : main.append(node);
  });
  while (main.children.length > turns.length) main.lastChild.remove();
  form.send.disabled = turns.some(([, turn]) => turn.prompt?.sent && !turn.ended);
  form.stop.disabled = !form.send.disabled;
  if (wasAtEnd) scrollTo(0, document.body.scrollHeight);
}

function ofTurn(sessionId, turn, isMarked) {
  const onclick = () => act({ mark: [sessionId, turn.id], on: !isMarked });
  const mark = { className: "mark", ariaLabel: "Bookmark", ariaPressed: `${isMarked}`, onclick };
  const ending = turn.error ? `The agent failed: ${turn.error.message}`
    : turn.cut_off ? "The agent was lost before it had finished."
    : turn.cancelled ? "Stopped." : "";
  const lines = [["prompt", turn.prompt?.text], ...turn.items.map(ofItem), ["ending", ending]];
  return [
    element("button", mark, isMarked ? "★" : "☆"),
    ...lines.filter(([, text]) => text).map(([className, ...parts]) => element("p", { className }, ...parts)),
  ];
}

function ofItem(item) {
  if (item.kind === "tool") return ["tool", `${item.title ?? item.tool_kind} (${item.status})`];
  if (item.kind !== "permission") return [item.kind, item.kind === "restated" ? "" : item.text];
  const question = `Permission for ${item.title ?? "a tool"}:`;
  if (item.outcome !== null) return ["permission", `${question} ${item.verdict}`];
  const button = ({ option_id, name }) =>
    element("button", { onclick: () => act({ answer: item.request_id, option: option_id }) }, name ?? option_id);
  return ["permission", question, ...item.options.map(button)];
}
