// Appended to a report by its test. It leaves what it saw as JSON in the element `seen`.
// @ts-check

/**
 * @param {string} selector
 * @returns {number}
 */
function count(selector) {
  return document.querySelectorAll(selector).length;
}

const cell = document.querySelector(".pipeline [data-line] rect, .instances rect");
cell?.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));

const seen = document.createElement("pre");
seen.id = "seen";
seen.textContent = JSON.stringify({
  background: getComputedStyle(document.body).backgroundColor,
  overflows: document.documentElement.scrollWidth > document.documentElement.clientWidth,
  fetched: performance.getEntriesByType("resource").length,
  injected: count("img, #injected"),
  nodes: count("section:first-of-type .dependences .node"),
  critical: count(".dependences .edge.critical"),
  lit_panes: count(".code:has(.lit)"),
  lit_charts: count(".chart:has(.lit)"),
});
document.body.append(seen);
