// Lights up all that a loop's section has of the instruction, or the source line, under the pointer.
// @ts-check

/**
 * @param {Element} target
 * @returns {string}
 */
function relativesOf(target) {
  const operation = target.getAttribute("data-op");
  const line = target.getAttribute("data-line");
  if (operation === null) {
    return `[data-line="${line}"]`;
  }
  return `[data-op="${operation}"], [data-line="${line}"]:not([data-op])`;
}

/** @param {Element} row */
function bringIntoView(row) {
  const pane = row.parentElement;
  if (row instanceof HTMLElement && pane !== null) {
    const top = row.offsetTop - pane.scrollTop;
    if (top < 0 || top + row.offsetHeight > pane.clientHeight) {
      pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
    }
  }
}

document.addEventListener("mouseover", (event) => {
  document.querySelectorAll(".lit").forEach((element) => element.classList.remove("lit"));
  const target = event.target instanceof Element ? event.target.closest("[data-op], [data-line]") : null;
  const section = target?.closest("section");
  if (!target || !section) {
    return;
  }
  section.querySelectorAll(relativesOf(target)).forEach((element) => element.classList.add("lit"));
  for (const pane of section.querySelectorAll(".code")) {
    const first = pane.querySelector(".lit");
    if (first !== null && !pane.contains(target)) {
      bringIntoView(first);
    }
  }
});

// A long pipeline opens at its kernel.
for (const kernel of document.querySelectorAll("svg .kernel")) {
  const chart = kernel.closest(".chart");
  if (chart !== null && kernel.getBoundingClientRect().right > chart.getBoundingClientRect().right) {
    chart.scrollLeft = Number(kernel.getAttribute("x")) - chart.clientWidth / 8;
  }
}
