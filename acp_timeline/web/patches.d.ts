import type { Document } from "./document.d.ts";

export type * from "./document.d.ts";

export type Patch =
  | { op: "add" | "replace"; path: string; value: unknown }
  | { op: "append"; path: string; value: string }
  | { op: "remove"; path: string };

/** What a stream gives: first the export, and then lists of patches. */
export type Part = Document | Patch[];

/** The timeline after `part`. The old one stays as it was, and shares all that did not change. */
export function apply(timeline: Document | undefined, part: Part): Document;
