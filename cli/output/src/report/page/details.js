// The panel that describes the selected slice.

import { block, element, facts } from "page/dom";
import { endOf } from "page/slices";
import { bytes, count, duration, moment, rate } from "page/units";

/** @type {() => HTMLElement[]} */
export const instructions = () => [
  element("h3", "", "Select a call or a command"),
  facts([
    ["Rank", "drag over a stretch; Enter for the view"],
    ["Zoom", "W and S, or Ctrl and the wheel"],
    ["Pan", "drag the axis, or A and D"],
    ["Fit", "F or a double click; 0 for all"],
    ["Step", "↑ and ↓ between rows, [ and ] along one"],
    ["Search", "/ and then Enter for each match"],
  ]),
  element("p", "quiet", "The keys work after a click in the timeline, or a Tab to it."),
];

/** @type {(time: number | null | undefined, before?: number) => string | null} */
const when = (time, before) =>
  typeof time === "number" ? moment(time) + (before === undefined ? "" : ` (+${duration(time - before)})`) : null;

/** @type {(slice: Slice, track: string, relations: Relations, links: Links) => HTMLElement[]} */
export function details(slice, track, { call, command, waits, inFlight }, links) {
  const list = (/** @type {HTMLElement[]} */ rows) => rows.length > 0 && element("div", "", ...rows);
  const awaited = (/** @type {Relations["waits"][0]} */ { edge: { kind, through }, other }) => {
    const place = kind === "host_wait" ? "the last on" : "before it on";
    const how = through?.startsWith("queue") ? `${place} ${through}` : (through ?? "an unknown event");
    return element("div", "", other ? links.toSlice(other) : "an earlier call", ` (${how})`);
  };
  const own = slice.kind === "wait" && command ? [element("div", "", links.toSlice(command), " (its own)")] : [];
  const more = [
    call?.unlisted && `and ${count(call.unlisted)} more, which ended no later`,
    call?.unlisted_untimed && `and ${count(call.unlisted_untimed)} more, whose ends are unknown`,
  ].flatMap((text) => (text ? [element("div", "", text)] : []));
  const isCommand = slice.track === command?.track;
  const took = endOf(slice) - slice.start;
  const hasEnded = slice.end !== null && (!slice.problem || slice.problem.startsWith("CL_"));
  const described = [
    element("h3", "", slice.name),
    element("p", slice.failed ? "error" : "quiet", slice.problem),
    facts([
      ["Duration", hasEnded && duration(took)],
      [
        "Size",
        slice.bytes !== null &&
          bytes(slice.bytes) + (took > 0 && slice.copies ? `, at ${rate(slice.bytes / took)}` : ""),
      ],
      ["Called at", slice.location && links.toLine(slice.location)],
      ["Enqueued by", call && isCommand && links.toSlice(call)],
      ["Command", command && !isCommand && links.toSlice(command)],
      [
        slice.kind === "call" ? "Its command waited for" : "Waited for",
        list([...own, ...waits.filter((it) => !it.hadEnded).map(awaited), ...more]),
      ],
      ["Had ended already", list(waits.filter((it) => it.hadEnded).map(awaited))],
      ["In flight", list(inFlight.map((it) => element("div", "", links.toSlice(it))))],
      ["Queued", when(slice.stages?.[0])],
      ["Submitted", when(slice.stages?.[1], slice.stages?.[0])],
      [slice.end === null ? "Enqueued" : "Start", when(slice.start, slice.stages?.[1])],
      ["End", hasEnded && when(slice.end)],
      ["Track", track],
    ]),
  ];
  return slice.text ? described.toSpliced(2, 0, block(slice.text)) : described;
}
