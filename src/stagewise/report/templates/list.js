"use strict";
const table = document.querySelector("table");
const headers = [...table.tHead.rows[0].cells];
const [search, cohort, flagged, count, more] = ["search", "cohort", "flagged", "count", "more"].map(
  (id) => document.getElementById(id),
);
const pageRows = Number(table.dataset.pageRows);
const byRisk = [...table.tBodies[0].rows];
const collator = new Intl.Collator(undefined, { numeric: true });
let rows = byRisk;
let limit = pageRows;

function matches(row, words) {
  if (flagged.checked && !row.classList.contains("flagged")) return false;
  if (cohort.selectedIndex > 0 && row.dataset.cohort !== cohort.value) return false;
  if (!words.length) return true;
  row.searchText ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
  return words.every((word) => row.searchText.includes(word));
}

function show(atMost) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = rows.filter((row) => matches(row, words));
  const shown = matching.slice(0, atMost);
  const body = document.createElement("tbody");
  for (const row of shown) {
    row.hidden = false;
    body.append(row);
  }
  table.tBodies[0].replaceWith(body);
  count.textContent = `Showing ${shown.length.toLocaleString("en")} of ${matching.length.toLocaleString("en")}`;
  more.hidden = shown.length === matching.length;
}

function sortBy(header) {
  const reverse = { ascending: "descending", descending: "ascending" };
  const direction = reverse[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
  const sign = direction === "ascending" ? 1 : -1;
  const compare = "numeric" in header.dataset ? (a, b) => a - b : collator.compare;
  const keyed = byRisk.map((row) => {
    const cell = row.cells[header.cellIndex];
    return { row, key: cell.dataset.value ?? cell.textContent.trim() };
  });
  // Blanks come last in either direction, and ties stay in order of risk.
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  rows = keyed.map(({ row }) => row);
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction);
  show(limit);
}

for (const header of headers) header.addEventListener("click", () => sortBy(header));
for (const control of [search, cohort, flagged]) control.addEventListener("input", () => show((limit = pageRows)));
more.addEventListener("click", () => show((limit += pageRows)));
addEventListener("beforeprint", () => show(Math.max(limit, 5 * pageRows)));
addEventListener("afterprint", () => show(limit));
show(limit);
