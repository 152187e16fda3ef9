// Light or dark: as the system has it, until the user chooses.
import { html, useState } from "../core/preact.js";
import { Button } from "../parts/index.js";

// A cookie, unlike local storage, outlives the server's port.
const chosen = () => document.cookie.match(/\bsepset-theme=(light|dark)\b/)?.[1];
const isDark = () => (chosen() ? chosen() === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);

export function applyTheme() {
  document.documentElement.style.colorScheme = chosen() ?? "";
}

export function ThemeButton() {
  const [dark, setDark] = useState(isDark);
  const toggle = () => {
    document.cookie = `sepset-theme=${dark ? "light" : "dark"}; max-age=31536000; samesite=strict`;
    applyTheme();
    setDark(!dark);
  };
  return html`<${Button}
    kind="quiet" icon=${dark ? "sun" : "moon"} label=${dark ? "Light theme" : "Dark theme"} onClick=${toggle}
  />`;
}
