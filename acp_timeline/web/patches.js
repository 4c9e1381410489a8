// Keeps a front end's copy of the export equal to a store's timeline.

/** @type {typeof import("./patches.d.ts").apply} */
export function apply(timeline, part) {
  if (!Array.isArray(part)) return part;
  if (timeline === undefined) throw new Error("patches came before the export that they change");
  return part.reduce((whole, patch) => patched(whole, keysOf(patch.path), patch), timeline);
}

/** @param {string} path */
function keysOf(path) {
  return path.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** @type {(holder: any, keys: string[], patch: import("./patches.d.ts").Patch) => any} */
function patched(holder, [key, ...rest], patch) {
  const op = rest.length ? "replace" : patch.op;
  let value = rest.length ? patched(holder[key], rest, patch) : "value" in patch ? patch.value : undefined;
  if (op === "append") value = holder[key] + value;
  if (Array.isArray(holder)) {
    const copy = [...holder];
    copy.splice(Number(key), op === "add" ? 0 : 1, ...(op === "remove" ? [] : [value]));
    return copy;
  }
  // A computed key is always the object's own, even "__proto__", which an agent may use in a payload.
  const copy = { ...holder, [key]: value };
  if (op === "remove") delete copy[key];
  return copy;
}
