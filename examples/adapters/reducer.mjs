// A small reducer for ACP v1. It keeps the protocol, and knows few of the quirks of real agents.
const CHUNKS = { agent_message_chunk: "message", agent_thought_chunk: "thought" };

export const initial = () => ({ sessions: new Map(), prompts: new Map() });

// It changes `state` in place, and returns it.
export function reduce(state, dir, { id, method, params, result }) {
  if (method === "session/prompt") {
    state.prompts.set(id, addTurn(sessionOf(state, params), textOf(params.prompt)));
  } else if (method === "session/load") {
    state.sessions.delete(params.sessionId); // The replay brings the history back.
  } else if (method === "session/update") {
    update(sessionOf(state, params), params.update);
  } else if (!method && dir === "agent" && state.prompts.has(id)) {
    state.prompts.get(id).stopReason = result?.stopReason ?? null;
    state.prompts.delete(id);
  }
  return state;
}

function sessionOf(state, { sessionId }) {
  if (!state.sessions.has(sessionId)) state.sessions.set(sessionId, { turns: [], tools: new Map() });
  return state.sessions.get(sessionId);
}

function addTurn(session, prompt) {
  session.turns.push({ prompt, entries: [], stopReason: null });
  return session.turns.at(-1);
}

const lastTurn = (session) => session.turns.at(-1) ?? addTurn(session, null);
const textOf = (blocks) => blocks.map((block) => block?.text ?? "").join("");

function update(session, update) {
  const kind = update.sessionUpdate;
  if (kind === "user_message_chunk") {
    addTurn(session, textOf([update.content]));
  } else if (kind in CHUNKS && update.content.text) {
    const { entries } = lastTurn(session);
    const [type, id, last] = [CHUNKS[kind], update.messageId ?? null, entries.at(-1)];
    if (last?.type === type && last.id === id) last.text += update.content.text;
    else entries.push({ type, id, text: update.content.text });
  } else if (kind === "tool_call" || kind === "tool_call_update") {
    if (kind === "tool_call" || !session.tools.has(update.toolCallId)) {
      const tool = { type: "tool", id: update.toolCallId, title: null, status: "pending", output: "" };
      session.tools.set(tool.id, tool);
      lastTurn(session).entries.push(tool);
    }
    const tool = session.tools.get(update.toolCallId);
    tool.title = update.title ?? tool.title;
    tool.status = update.status ?? tool.status;
    if (update.content) tool.output = textOf(update.content.map((each) => each.content));
  }
}
