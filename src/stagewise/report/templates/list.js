"use strict";
const table = document.querySelector("table");
const headers = [...table.tHead.rows[0].cells];
const [search, flag, count, more] = ["search", "status", "count", "more"].map((id) => document.getElementById(id));
const groups = [...document.querySelectorAll(".group")];
const controls = [search, flag, ...groups];
const columnsWith = (mark) => headers.filter((header) => mark in header.dataset).map((header) => header.cellIndex);
const [idColumns, textColumns] = ["id", "searched"].map(columnsWith);
const pageRows = Number(table.dataset.pageRows);
const ranked = [...table.tBodies[0].rows];
const collator = new Intl.Collator(undefined, { numeric: true });

// What the reader has chosen is kept with the page's entry in the history, so that Back finds it as it was left.
const view = history.state ?? { column: 0, direction: "ascending", limit: pageRows, values: [] };
let sorted = ranked;

const folded = (text) => text.trim().toLowerCase();

function hasId(row, id) {
  row.ids ??= idColumns.map((column) => folded(row.cells[column].textContent));
  return row.ids.includes(id);
}

function hasStatus(row, isSearching) {
  if (flag.value === "flagged") return row.classList.contains("flagged");
  return flag.value ? row.dataset.move === flag.value : isSearching || !row.classList.contains("gone");
}

function matches(row, words) {
  const places = row.dataset.groups.split(" ").map(Number);
  if (groups.some((group, at) => group.selectedIndex > 0 && group.selectedIndex !== places[at])) return false;
  if (!hasStatus(row, words.length > 0)) return false;
  if (!words.length) return true;
  row.searchText ??= folded(textColumns.map((column) => row.cells[column]?.textContent).join(" "));
  return words.every((word) => row.searchText.includes(word));
}

function show(atMost) {
  const query = folded(search.value);
  const words = query.split(/\s+/).filter(Boolean);
  // Whoever types a whole id wants that person, whatever else is chosen.
  const exact = new Set(query ? sorted.filter((row) => hasId(row, query)) : []);
  const matching = [...exact, ...sorted.filter((row) => !exact.has(row) && matches(row, words))];
  const shown = matching.slice(0, atMost);
  const body = document.createElement("tbody");
  for (const row of shown) {
    row.hidden = false;
    row.classList.toggle("exact", exact.has(row));
    body.append(row);
  }
  table.tBodies[0].replaceWith(body);
  const [some, all] = [shown, matching].map((rows) => rows.length.toLocaleString("en"));
  count.textContent = shown.length ? `Showing ${some} of ${all}${exact.size ? ", that id first" : ""}` : "Nobody matches";
  more.hidden = shown.length === matching.length;
}

function inOrder(header) {
  if (header.cellIndex === 0 && view.direction === "ascending") return ranked;
  const sign = view.direction === "ascending" ? 1 : -1;
  const compare = "numeric" in header.dataset ? (a, b) => a - b : collator.compare;
  const keyed = ranked.map((row) => {
    const cell = row.cells[view.column];
    return { row, key: cell?.dataset.value ?? cell?.textContent.trim() ?? "" };
  });
  // Blanks come last in either direction, and ties stay in order of rank.
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  return keyed.map(({ row }) => row);
}

function update(changes) {
  Object.assign(view, changes, { values: controls.map((control) => control.value) });
  if ("column" in changes) sorted = inOrder(headers[view.column]);
  for (const header of headers) header.ariaSort = header.cellIndex === view.column ? view.direction : null;
  show(view.limit);
  history.replaceState(view, "");
}

for (const header of headers) {
  header.addEventListener("click", () => {
    const reverse = { ascending: "descending", descending: "ascending" }[header.ariaSort];
    update({ column: header.cellIndex, direction: reverse ?? header.dataset.first });
  });
}
for (const control of controls) control.addEventListener("input", () => update({ limit: pageRows }));
more.addEventListener("click", () => {
  const next = view.limit;
  update({ limit: next + pageRows });
  // The button has moved far down, or is gone, so the keyboard goes on from the first new row.
  Object.assign(table.tBodies[0].rows[next], { tabIndex: -1 }).focus();
});
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show(view.limit));

// The file may have been written anew since, with other columns and cohorts.
if (view.values.length === controls.length) controls.forEach((control, at) => (control.value = view.values[at]));
for (const select of [flag, ...groups]) select.selectedIndex = Math.max(select.selectedIndex, 0);
update({ column: view.column < headers.length ? view.column : 0 });
