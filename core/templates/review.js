// The matrix of the access review. Names only ever reach the page as text nodes.

/**
 * @typedef {{ person: number, label: string, mark: string, paths: number[] }} Cell
 * @typedef {{ privileges: string, roles: string[], remarks: string[] }} Path
 * @typedef {[target: number, kind: string, name: string, row: number]} Item
 * @typedef {{ people: string[], targets: string[], objects: Item[], rows: number[][], cells: Cell[], paths: Path[] }} Data
 */

const ROWS = 50;
const COLUMNS = 60;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @type {Data} */
const data = JSON.parse(find("data", HTMLScriptElement).text);
const table = find("matrix", HTMLTableElement);
const objectSearch = find("objects", HTMLInputElement);
const peopleSearch = find("people", HTMLInputElement);
const previous = find("previous", HTMLButtonElement);
const next = find("next", HTMLButtonElement);
const texts = data.objects.map(([target, kind, name]) => `${data.targets[target]} ${kind} ${name}`.toLowerCase());

/**
 * @param {HTMLInputElement} input
 * @returns {string[]}
 */
function words(input) {
  return input.value.toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * @param {Cell} cell
 * @param {Item} item
 * @returns {void}
 */
function explain(cell, [target, kind, name]) {
  find("subject", HTMLElement).textContent = `${data.people[cell.person]} on ${kind} ${name} (${data.targets[target]})`;
  const items = cell.paths.map((at) => {
    const { privileges, roles, remarks } = data.paths[at];
    const path = make("code", "", roles.join(" → "));
    return make("li", "", make("b", "", privileges), path, make("span", "quiet", remarks.join("; ")));
  });
  find("paths", HTMLElement).replaceChildren(...items);
  find("dialog", HTMLDialogElement).showModal();
}

/**
 * @param {Item} item
 * @param {number[]} people
 * @returns {HTMLElement}
 */
function row(item, people) {
  const [target, kind, name, at] = item;
  const cells = new Map(data.rows[at].map((cell) => [data.cells[cell].person, data.cells[cell]]));
  const boxes = people.map((person) => {
    const cell = cells.get(person);
    if (!cell) return make("td", "");
    const button = Object.assign(make("button", cell.mark, cell.label), { tabIndex: -1 });
    if (cell.mark !== "held") button.ariaLabel = `${cell.label}, ${cell.mark === "blocked" ? "blocked" : "after SET ROLE"}`;
    button.onclick = () => explain(cell, item);
    return make("td", "", button);
  });
  const heading = make("th", "", make("span", "quiet", `${data.targets[target]} ${kind}`), name);
  return make("tr", "", Object.assign(heading, { scope: "row" }), ...boxes);
}

/**
 * Draws one page of the objects that match, so that their number never slows the page down.
 * @param {number} start
 * @returns {void}
 */
function show(start) {
  const [objectWords, peopleWords] = [words(objectSearch), words(peopleSearch)];
  const isAsked = data.people.map((name) => !peopleWords.length || peopleWords.some((word) => name.toLowerCase().includes(word)));
  const isReached = data.rows.map((cells) => !peopleWords.length || cells.some((cell) => isAsked[data.cells[cell].person]));
  const found = data.objects.filter((item, at) => isReached[item[3]] && objectWords.every((word) => texts[at].includes(word)));
  const page = found.slice(start, start + ROWS);
  const holders = new Set(page.flatMap((item) => data.rows[item[3]].map((cell) => data.cells[cell].person)));
  const people = [...holders].filter((person) => isAsked[person]).sort((a, b) => a - b);
  const hidden = people.splice(COLUMNS).length;

  const headings = ["Object", ...people.map((person) => data.people[person])].map((text) => make("th", "", text));
  const body = make("tbody", "", ...page.map((item) => row(item, people)));
  table.replaceChildren(make("thead", "", make("tr", "", ...headings)), body);
  table.querySelector("button")?.setAttribute("tabindex", "0");
  const range = found.length ? `${start + 1} to ${start + page.length} of ${found.length}` : "Nothing matches";
  find("status", HTMLElement).textContent = range + (hidden ? `; ${hidden} more people have access, search to see them` : "");
  Object.assign(previous, { disabled: start === 0, onclick: () => show(start - ROWS) });
  Object.assign(next, { disabled: start + ROWS >= found.length, onclick: () => show(start + ROWS) });
}

/** @type {Record<string, [down: number, right: number] | undefined>} */
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// The table is one tab stop. Up and down go to the nearest cell of the next row that has any, so all can be reached.
table.addEventListener("keydown", (event) => {
  const [step, box] = [STEPS[event.key], document.activeElement?.closest("td")];
  if (!step || !(box?.parentElement instanceof HTMLTableRowElement)) return;
  event.preventDefault();
  /** @type {(button: HTMLElement) => number} */
  const offset = (button) => (button.closest("td")?.cellIndex ?? 0) - box.cellIndex;
  for (let at = box.parentElement.rowIndex + step[0]; table.rows[at]; at += step[0]) {
    const ahead = [...table.rows[at].querySelectorAll("button")].filter((button) => step[0] || offset(button) * step[1] > 0);
    const [nearest] = ahead.sort((a, b) => Math.abs(offset(a)) - Math.abs(offset(b)));
    if (nearest || !step[0]) return nearest?.focus();
  }
});
table.addEventListener("focusin", ({ target }) => {
  table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  if (target instanceof HTMLElement) target.tabIndex = 0;
});
objectSearch.oninput = () => show(0);
peopleSearch.oninput = () => show(0);
show(0);
