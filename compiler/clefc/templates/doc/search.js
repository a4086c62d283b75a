// Searches the full names and the summaries that `entries.js` lists.

const MOST_RESULTS = 100;
/** @type {[name: string, address: string, summary: string][]} */
const all = Reflect.get(window, "entries");
const input = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const results = /** @type {HTMLElement} */ (document.getElementById("results"));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/**
 * Lower is better: the name itself, its start, any part of the full name, then the summary.
 * @param {(typeof all)[number]} entry
 * @param {string} query
 */
function rank([name, , summary], query) {
  const full = `.${name.toLowerCase()}`;
  const hasAll = (/** @type {string} */ text) => query.split(/\s+/).every((word) => text.includes(word));
  const tests = [full.endsWith(`.${query}`), full.includes(`.${query}`), hasAll(full), hasAll(full + summary.toLowerCase())];
  return tests.indexOf(true);
}

/** @param {(typeof all)[number]} entry */
function row([name, address, summary]) {
  const item = document.createElement("li");
  item.append(
    Object.assign(document.createElement("a"), { href: address, textContent: name }),
    Object.assign(document.createElement("span"), { textContent: summary.replaceAll("`", "") }),
  );
  return item;
}

function search() {
  const query = input.value.trim().toLowerCase();
  const found = all.map((entry) => ({ entry, rank: rank(entry, query) })).filter((match) => match.rank >= 0);
  found.sort((one, other) => one.rank - other.rank || one.entry[0].length - other.entry[0].length);
  const rows = found.slice(0, MOST_RESULTS).map((match) => row(match.entry));
  results.replaceChildren(...(rows.length > 0 ? rows : ["Nothing has this name."]));
  results.hidden = query === "";
  main.hidden = query !== "";
}

input.addEventListener("input", search);
input.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !results.hidden) results.querySelector("a")?.click();
});
// A result may lie on this page, which has to show before the browser scrolls to it.
results.addEventListener("click", () => {
  input.value = "";
  search();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== input) {
    event.preventDefault();
    input.focus();
  }
});
