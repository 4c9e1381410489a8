// An adapter to copy: change the import, and `outline` to read your own state.
//   acp-timeline laws -- node examples/adapters/adapter.mjs
import { createInterface } from "node:readline";
import { initial, reduce } from "./reducer.mjs";

// Leave out each key that your reducer does not keep. This one keeps no `files` or `plan`.
function outline(state) {
  const item = (each) =>
    each.type === "tool"
      ? { kind: "tool", tool_call_id: each.id, title: each.title, status: each.status, output: each.output }
      : { kind: each.type, text: each.text };
  const turn = (each) => ({ prompt: each.prompt, items: each.entries.map(item), stop_reason: each.stopReason });
  return Object.fromEntries([...state.sessions].map(([id, session]) => [id, session.turns.map(turn)]));
}

for await (const line of createInterface({ input: process.stdin })) {
  const state = JSON.parse(line).reduce((state, { dir, msg }) => reduce(state, dir, msg), initial());
  console.log(JSON.stringify(outline(state)));
}
