import { morphChildren } from "./morph.js";
import { apply } from "./patches.js";

const [main, form] = ["main", "form"].map((name) => document.querySelector(name));
const [notice, warning, status] = form.querySelectorAll("p");
const LOST = "The connection to the server is lost. Trying again…";
const fragments = new Map(); // The server's HTML for each turn.
let isSending = false;
export let timeline; // Always equal to the store's export, with its projections.

const events = new EventSource("events");
events.onopen = () => (warning.textContent = "");
events.onerror = () => (warning.textContent = LOST);
events.onmessage = (event) => {
  const [patch, turns] = JSON.parse(event.data);
  timeline = apply(timeline, patch);
  for (const [key, html] of turns) fragments.set(`${key}`, { html });
  draw();
};

async function act(action) {
  const response = await fetch("act", { method: "POST", body: JSON.stringify(action) }).catch(() => null);
  warning.textContent = response ? await response.text() : LOST;
  return response?.ok;
}

main.onclick = ({ target, detail: clicks }) => {
  // The second click of a double click could land on the next question.
  if (target.matches("button") && clicks < 2) act(JSON.parse(target.value));
};
form.stop.onclick = () => form.stop.ariaDisabled === "true" || act({ cancel: true });
form.words.onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) form.onsubmit(event);
};
form.onsubmit = async (event) => {
  event.preventDefault();
  const prompt = form.words.value;
  if (!prompt.trim() || form.send.ariaDisabled === "true") return;
  [form.words.value, isSending] = ["", true];
  draw(true);
  if (!(await act({ prompt }))) form.words.value = [prompt, form.words.value].filter(Boolean).join("\n");
  isSending = false;
  draw();
};

// Scrolling under a pressed mouse button would lose the click.
function draw(follow = innerHeight + scrollY >= document.body.scrollHeight - 40 && !main.matches(":active")) {
  const sessions = timeline?.sessions.filter((session) => session.parent_id === null) ?? [];
  morphChildren(main, sessions.flatMap((session) => session.turns.map((turn) => article(session, turn))));
  const isWorking = sessions.some(({ turns }) => turns.some((turn) => turn.prompt?.sent && !turn.ended));
  const activity = main.querySelector(".question") ? "Waiting for your answer" : isWorking ? "Working…" : "";
  status.textContent = activity || (isSending ? "Starting…" : "");
  notice.textContent = timeline?.projections.notice;
  [form.send.ariaDisabled, form.stop.ariaDisabled] = [isWorking || isSending, !isWorking];
  if (follow) scrollTo(0, document.body.scrollHeight);
}

function article(session, turn) {
  const mark = [session.id, turn.id], fragment = fragments.get(`${mark}`);
  const isMarked = timeline.projections.bookmarks.some((each) => `${each}` === `${mark}`);
  if (fragment.isMarked === isMarked) return document.getElementById(fragment.id); // It has not changed.
  const node = document.createRange().createContextualFragment(fragment.html).firstElementChild;
  Object.assign(fragment, { isMarked, id: node.id });
  node.classList.toggle("new-session", turn === session.turns[0] && session !== timeline.sessions[0]);
  const looks = { className: "bookmark", ariaLabel: "Bookmark", ariaPressed: isMarked };
  node.prepend(button(isMarked ? "★" : "☆", { mark, on: !isMarked }, looks));
  for (const question of node.querySelectorAll(".question")) {
    const answer = JSON.parse(question.dataset.request);
    const items = timeline.sessions.flatMap((each) => each.turns.flatMap((each) => each.items));
    const { options = [] } = items.find((item) => item.request_id === answer && item.outcome === null) ?? {};
    for (const { name, option_id: option } of options) question.append(button(name ?? option, { answer, option }));
    for (let fold = question; (fold = fold.parentNode.closest("details")); ) fold.open = true;
  }
  return node;
}

const button = (textContent, action, looks) =>
  Object.assign(document.createElement("button"), { textContent, value: JSON.stringify(action) }, looks);
