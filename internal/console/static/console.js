// Conveniences only: every page works without this file.
"use strict";

const refreshMillis = 10000;
const leastDragPixels = 6;

function moveRow(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const current = document.activeElement.closest("tr")?.querySelector("[data-row]") ?? document.activeElement;
  rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(current) + by))]?.focus();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") {
      event.preventDefault(); // which would clear a search field
      event.target.blur();
    }
    return;
  }
  if (event.key === "j" || event.key === "k") return moveRow(event.key === "j" ? 1 : -1);
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) {
    control.focus();
    control.select();
  } else {
    control.click();
  }
});

addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch { // there is no clipboard over plain HTTP
      getSelection().selectAllChildren(source);
    }
  } else if (!event.target.closest("a, svg") && getSelection().isCollapsed) {
    event.target.closest("tr")?.querySelector("[data-row]")?.click();
  }
});

// Empty fields would only clutter the URL.
addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
}, true);

addEventListener("pointerdown", (down) => {
  const svg = down.target.closest("[data-zoom]");
  if (!svg || down.button !== 0 || down.pointerType === "touch" || down.target.closest("a")) return;
  const bounds = svg.getBoundingClientRect();
  const fraction = (event) => Math.max(0, Math.min(1, (event.clientX - bounds.left) / bounds.width));
  const ends = (event) => [fraction(down), fraction(event)].sort((a, b) => a - b);
  const selection = document.createElementNS(svg.namespaceURI, "rect");
  selection.setAttribute("class", "selection");
  selection.setAttribute("height", "100%");
  svg.append(selection);
  svg.setPointerCapture(down.pointerId);
  svg.onpointermove = (event) => {
    const [left, right] = ends(event);
    selection.setAttribute("x", `${100 * left}%`);
    selection.setAttribute("width", `${100 * (right - left)}%`);
  };
  svg.onpointerup = (event) => {
    svg.onpointermove = svg.onpointerup = null;
    selection.remove();
    const url = new URL(svg.dataset.zoom, document.baseURI);
    if (Math.abs(event.clientX - down.clientX) >= leastDragPixels) {
      const from = Number(svg.dataset.from), length = svg.dataset.to - from;
      const spell = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19);
      const [left, right] = ends(event);
      url.searchParams.delete("range");
      url.searchParams.set("from", spell(Math.floor(from + left * length)));
      url.searchParams.set("to", spell(Math.ceil(from + right * length)));
    } else if (!svg.closest(".heat")) {
      return;
    }
    location.assign(url);
  };
});

// A refresh must not take the focus, a selection or a drag from the reader.
function inUse(main) {
  const focused = main !== document.activeElement && main.contains(document.activeElement);
  return focused || !getSelection().isCollapsed || main.querySelector("details[open], .selection");
}

async function refresh() {
  const main = document.querySelector("main[data-live]");
  if (main && !document.hidden && !inUse(main)) {
    let fresh = null;
    try {
      const response = await fetch(location.origin + location.pathname + location.search);
      fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch { /* shown below */ }
    const content = fresh?.querySelector("main");
    document.getElementById("offline").hidden = Boolean(content);
    if (content && !inUse(main)) {
      document.title = fresh.title;
      main.replaceWith(content);
    }
  }
}

(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshMillis));
    await refresh();
  }
})();
