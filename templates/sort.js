// Sorts a table by the column whose heading is clicked; a second click reverses the order.

const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Compares by `data-value` where both cells have one, and otherwise by text.
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 */
function compare(a, b) {
  const difference = Number(a.dataset.value) - Number(b.dataset.value);
  return Number.isNaN(difference) ? collator.compare(a.textContent ?? "", b.textContent ?? "") : difference;
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const body = table.tBodies[0];
  const column = heading.cellIndex;
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
}

for (const table of document.querySelectorAll("table")) {
  if (!table.classList.contains("sortable")) continue;
  for (const heading of table.querySelectorAll("th")) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}
