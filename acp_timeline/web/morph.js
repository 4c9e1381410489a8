// Updates a page with fragments from `turn_html`. Existing nodes are changed in place and not replaced, so
// open folds, the keyboard focus and a click in progress all survive.

/** Make the children of `parent` equal to `wanted`, which may include nodes that are already its children. */
export function morphChildren(parent, wanted) {
  const unused = Map.groupBy(parent.childNodes, keyOf);
  const nodes = wanted.map((node) => morph(unused.get(keyOf(node))?.shift(), node));
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving an element would take the focus from it, so move the text that is in its way.
    while (next !== node && next instanceof Text) {
      next = next.nextSibling;
      (next?.previousSibling ?? parent.lastChild).remove();
    }
    if (next === node) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const keyOf = (node) => node.id || `${node.nodeName}.${node.getAttribute?.("class")}`;

function morph(old, node) {
  if (old?.nodeName !== node.nodeName) {
    old?.remove();
    return node;
  }
  if (old === node || old.isEqualNode(node)) return old;
  if (!(old instanceof Element)) return Object.assign(old, { data: node.data });
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, [...node.childNodes]);
  return old;
}
