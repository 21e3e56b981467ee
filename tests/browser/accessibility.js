// Runs within a page that has axe-core.

/** What breaks WCAG 2.1 at the levels A and AA. */
export async function violations() {
  const found = await globalThis.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], preload: false });
  return found.violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 120)}`));
}
