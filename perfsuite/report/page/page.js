"use strict";

const collator = new Intl.Collator("en", { numeric: true });

function compareCells(one, other) {
  return one.dataset.value && other.dataset.value
    ? one.dataset.value - other.dataset.value
    : collator.compare(one.textContent, other.textContent);
}

// Numbers go largest first, and text from A to Z. What is missing stays last either way.
function sortBy(heading) {
  const was = heading.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : heading.classList.contains("number");
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = heading.closest("table").tBodies[0];
  const cells = Array.from(body.rows, (row) => row.cells[heading.cellIndex]);
  const missing = (cell) => "missing" in cell.dataset;
  cells.sort((one, other) => missing(one) - missing(other) || (descending ? -1 : 1) * compareCells(one, other));
  body.append(...cells.map((cell) => cell.parentElement));
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

const drawings = new Map();

async function draw(plot) {
  const width = plot.parentElement.clientWidth;
  const earlier = drawings.get(plot);
  if (!width || earlier?.width === width) return;
  earlier?.finalize();
  const spec = JSON.parse(plot.nextElementSibling.textContent);
  spec.width = width;
  const gutter = spec.params.find((param) => param.name === "gutter");
  gutter.value = Math.min(gutter.value, 0.36 * width);
  // With `ast`, Vega interprets its expressions: the page's policy allows no eval.
  const { finalize } = await vegaEmbed(plot, spec, { actions: false, renderer: "svg", ast: true });
  drawings.set(plot, { width, finalize });
}

async function drawAll() {
  for (const plot of document.querySelectorAll(".plot")) {
    await draw(plot).catch((error) => {
      plot.textContent = "This chart could not be drawn.";
      console.error(error);
    });
  }
  document.body.dataset.drawn = "";
}

let drawing = drawAll();
let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => (drawing = drawing.then(drawAll)), 150);
});
