// The panel that describes the selected slice.

import { element, facts } from "page/dom";
import { duration, moment } from "page/units";

/** @type {() => HTMLElement[]} */
export const instructions = () => [
  element("h3", "", "Select a call or a command"),
  facts([
    ["Zoom", "W and S, or the wheel after a click"],
    ["Pan", "drag, or A and D"],
    ["Fit", "F or a double click; 0 for all"],
    ["Step", "[ and ] along a row"],
    ["Search", "/ and then Enter for each match"],
  ]),
];

/**
 * @param {Slice} slice
 * @param {string} track
 * @param {(id: Id, wantsCommand: boolean) => Slice | undefined} find
 * @param {Links} links
 * @returns {HTMLElement[]}
 */
export function details(slice, track, find, links) {
  const [call, command] = [false, true].map((wantsCommand) => find(slice.call, wantsCommand));
  const waits = (call?.waits ?? []).map(({ kind, through, call: id }) => {
    const awaited = find(id, true);
    const unknown = id === null ? "an earlier call" : `call ${id}, which is too short to be shown`;
    const place = kind === "host_wait" ? "the last on" : "before it on";
    const how = through?.startsWith("queue") ? `${place} ${through}` : (through ?? "an unknown event");
    return element("div", "", awaited ? links.toCall(id, awaited.name, true) : unknown, ` (${how})`);
  });
  /** @type {(time: number | null | undefined, before?: number) => string | null} */
  const when = (time, before) =>
    typeof time === "number" ? moment(time) + (before === undefined ? "" : ` (+${duration(time - before)})`) : null;
  const hasEnded = slice.end !== null && (!slice.problem || slice.problem.startsWith("CL_"));
  const described = [
    element("h3", "", slice.name),
    element("p", slice.failed ? "error" : "quiet", slice.problem),
    facts([
      ["Duration", hasEnded && duration((slice.end ?? 0) - slice.start)],
      ["Called at", call?.location],
      ["Enqueued by", call && call !== slice && links.toCall(call.call, call.name)],
      ["Command", command && command !== slice && links.toCall(command.call, command.name, true)],
      [
        slice.kind === "call" ? "Its command waited for" : "Waited for",
        waits.length > 0 && element("div", "", ...waits, call?.unlisted ? `and ${call.unlisted} more events` : null),
      ],
      ["Queued", when(slice.stages?.[0])],
      ["Submitted", when(slice.stages?.[1], slice.stages?.[0])],
      [slice.end === null ? "Enqueued" : "Start", when(slice.start, slice.stages?.[1])],
      ["End", hasEnded && when(slice.end)],
      ["Track", track],
    ]),
  ];
  return slice.text ? described.toSpliced(2, 0, element("pre", "", slice.text)) : described;
}
