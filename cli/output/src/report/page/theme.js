// Switches between the light and the dark theme, and remembers the choice.

import { byId } from "page/dom";

const KEY = "cltrace-theme";

/** A notebook's frame, and some settings of a browser, forbid storage. @type {(use: (storage: Storage) => void) => void} */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

/** @type {(onChange: () => void) => void} */
export function followTheme(onChange) {
  const [{ style }, prefersDark] = [document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  withStorage((storage) => style.setProperty("color-scheme", storage.getItem(KEY)));
  onChange();
  prefersDark.addEventListener("change", onChange);
  byId("theme").addEventListener("click", () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
    style.colorScheme = isDark ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, style.colorScheme));
    onChange();
  });
}
