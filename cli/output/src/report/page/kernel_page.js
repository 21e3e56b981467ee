// The page of `profile`, `tune`, a watch or a difference.

import { block, element, prose, section } from "page/dom";
import { kernelSource } from "page/kernel_source";
import { profile } from "page/profile";
import { tuning } from "page/tuning";

/** The pointer's pixel is told, since a picture is scaled to fit. @type {(picture: Picture) => HTMLElement} */
function figure({ name, legend, png }) {
  const image = element("img", "");
  Object.assign(image, { src: `data:image/png;base64,${png}`, alt: name });
  image.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const x = Math.floor((offsetX * image.naturalWidth) / image.clientWidth);
    image.title = `pixel (${x}, ${Math.floor((offsetY * image.naturalHeight) / image.clientHeight)})`;
  });
  return element("figure", "", element("h3", "", name), image, element("figcaption", "quiet", legend));
}

/** @type {(part: Part, id: string) => HTMLElement[]} */
function show(part, id) {
  switch (part.kind) {
    case "failure":
      return [element("p", "alarm", prose(part.text))];
    case "text":
      return [section("Result", block(part.text))];
    case "profile":
      return [profile(part.profile, part.files, id)];
    case "tuning":
      return tuning(part.tuning);
    case "pictures":
      return [section(part.title, element("div", "pictures", ...part.pictures.map(figure)))];
    case "line": {
      const remark = () => [element("p", "note", prose(part.remark))];
      const listings = kernelSource(id, part.files, [part], (at) => ({
        remarks: (line) => (at(line) === part.kernel_location ? remark() : []),
      }));
      return [section("Source", ...listings)];
    }
  }
}

/** @type {(page: KernelPage) => HTMLElement[]} */
export function kernelPage({ parts }) {
  const made = parts.flatMap((part, index) => show(part, `part-${index}`));
  // A title may be the user's text, and two may be equal.
  for (const [index, it] of made.entries()) it.id = `section-${index}`;
  return made;
}
