/** Make the children of `parent` equal to `wanted`. Open folds, the focus and a click in progress survive. */
export function morphChildren(parent: Element, wanted: Node[]): void;
