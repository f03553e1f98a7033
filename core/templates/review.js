// The matrix of the access review. Names only ever reach the page as text nodes.
//
// Whatever repeats is stored once, and referred to by its index: an object has a row, a row has
// cells, and a cell has paths.

/**
 * @typedef {{ person: number, label: string, mark: string, paths: number[] }} Cell
 * @typedef {{ privileges: string, roles: string[], remarks: string[] }} Path
 * @typedef {[target: number, kind: string, name: string, row: number]} StoredObject
 * @typedef {{ target: string, kind: string, name: string, row: number, text: string }} ListedObject
 * @typedef {{ down: number, right: number }} Step
 *
 * @typedef {object} Data
 * @property {string[]} people
 * @property {string[]} targets
 * @property {StoredObject[]} objects
 * @property {number[][]} rows
 * @property {Cell[]} cells
 * @property {Path[]} paths
 */

const ROWS_PER_PAGE = 50;
const MOST_COLUMNS = 60;

/** @type {Record<string, Step | undefined>} */
const STEPS = {
  ArrowUp: { down: -1, right: 0 },
  ArrowDown: { down: 1, right: 0 },
  ArrowLeft: { down: 0, right: -1 },
  ArrowRight: { down: 0, right: 1 },
};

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
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @type {Data} */
const data = JSON.parse(find("data", HTMLScriptElement).text);
const objects = data.objects.map(unpack);
const table = find("matrix", HTMLTableElement);
const objectSearch = find("objects", HTMLInputElement);
const peopleSearch = find("people", HTMLInputElement);
const previous = find("previous", HTMLButtonElement);
const next = find("next", HTMLButtonElement);

/**
 * @param {StoredObject} stored
 * @returns {ListedObject} The object, with the text that a search looks in.
 */
function unpack([targetIndex, kind, name, row]) {
  const target = data.targets[targetIndex];
  return { target, kind, name, row, text: `${target} ${kind} ${name}`.toLowerCase() };
}

/**
 * @param {HTMLInputElement} input
 * @returns {string[]}
 */
function searchWords(input) {
  return input.value.toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * @returns {boolean[]} For each person, whether their name has any of the words searched for.
 */
function matchPeople() {
  const words = searchWords(peopleSearch);
  const matches = [];
  for (const name of data.people) {
    matches.push(words.length === 0 || words.some((word) => name.toLowerCase().includes(word)));
  }
  return matches;
}

/**
 * @param {boolean[]} isAsked For each person.
 * @returns {ListedObject[]} Those that have all the words searched for. If people are searched for
 * too, only those that one of them reaches.
 */
function matchObjects(isAsked) {
  const asksAboutAll = searchWords(peopleSearch).length === 0;
  const isReached = [];
  for (const row of data.rows) {
    isReached.push(asksAboutAll || row.some((cell) => isAsked[data.cells[cell].person]));
  }
  const words = searchWords(objectSearch);
  const found = [];
  for (const object of objects) {
    if (isReached[object.row] && words.every((word) => object.text.includes(word))) {
      found.push(object);
    }
  }
  return found;
}

/**
 * @param {ListedObject} object
 * @returns {Map<number, Cell>}
 */
function cellsByPerson(object) {
  const cells = new Map();
  for (const index of data.rows[object.row]) {
    cells.set(data.cells[index].person, data.cells[index]);
  }
  return cells;
}

/**
 * @param {ListedObject[]} page
 * @param {boolean[]} isAsked For each person.
 * @returns {number[]} The people asked about who have something on the page, in order.
 */
function peopleOn(page, isAsked) {
  const people = new Set();
  for (const object of page) {
    for (const person of cellsByPerson(object).keys()) {
      if (isAsked[person]) people.add(person);
    }
  }
  return [...people].sort((a, b) => a - b);
}

/**
 * Opens the dialog with the paths behind a cell.
 * @param {Cell} cell
 * @param {ListedObject} object
 * @returns {void}
 */
function explain(cell, { target, kind, name }) {
  const person = data.people[cell.person];
  find("subject", HTMLElement).textContent = `${person} on ${kind} ${name} (${target})`;
  const items = [];
  for (const index of cell.paths) {
    const path = data.paths[index];
    const privileges = make("b", "", path.privileges);
    const roles = make("code", "", path.roles.join(" → "));
    const remarks = make("span", "quiet", path.remarks.join("; "));
    items.push(make("li", "", privileges, roles, remarks));
  }
  find("paths", HTMLElement).replaceChildren(...items);
  find("dialog", HTMLDialogElement).showModal();
}

/**
 * @param {Cell} cell
 * @param {ListedObject} object
 * @returns {HTMLElement}
 */
function makeButton(cell, object) {
  const button = make("button", cell.mark, cell.label);
  button.tabIndex = -1;
  if (cell.mark === "blocked") button.ariaLabel = `${cell.label}, blocked`;
  if (cell.mark === "switched") button.ariaLabel = `${cell.label}, after SET ROLE`;
  button.onclick = () => explain(cell, object);
  return button;
}

/**
 * @param {ListedObject} object
 * @param {number[]} people
 * @returns {HTMLElement}
 */
function makeRow(object, people) {
  const context = make("span", "quiet", `${object.target} ${object.kind}`);
  const heading = make("th", "", context, object.name);
  heading.setAttribute("scope", "row");
  const row = make("tr", "", heading);
  const cells = cellsByPerson(object);
  for (const person of people) {
    const cell = cells.get(person);
    row.append(cell ? make("td", "", makeButton(cell, object)) : make("td", ""));
  }
  return row;
}

/**
 * @param {ListedObject[]} page
 * @param {number[]} people
 * @returns {void}
 */
function fillTable(page, people) {
  const headings = make("tr", "", make("th", "", "Object"));
  for (const person of people) {
    headings.append(make("th", "", data.people[person]));
  }
  const body = make("tbody", "");
  for (const object of page) {
    body.append(makeRow(object, people));
  }
  table.replaceChildren(make("thead", "", headings), body);
  table.querySelector("button")?.setAttribute("tabindex", "0");
}

/**
 * Draws one page of the objects that match, so that their number never slows the page down.
 * @param {number} start
 * @returns {void}
 */
function show(start) {
  const isAsked = matchPeople();
  const found = matchObjects(isAsked);
  const page = found.slice(start, start + ROWS_PER_PAGE);
  const people = peopleOn(page, isAsked);
  fillTable(page, people.slice(0, MOST_COLUMNS));

  let status = "Nothing matches";
  if (found.length > 0) {
    status = `${start + 1} to ${start + page.length} of ${found.length}`;
  }
  if (people.length > MOST_COLUMNS) {
    status += `; ${people.length - MOST_COLUMNS} more people have access, search to see them`;
  }
  find("status", HTMLElement).textContent = status;

  previous.disabled = start === 0;
  previous.onclick = () => show(start - ROWS_PER_PAGE);
  next.disabled = start + ROWS_PER_PAGE >= found.length;
  next.onclick = () => show(start + ROWS_PER_PAGE);
}

/**
 * @param {HTMLTableRowElement} row
 * @param {number} column
 * @param {number} side 1 to look only to the right, -1 only to the left, and 0 anywhere.
 * @returns {HTMLElement | undefined} The row's button that is nearest to the column.
 */
function nearestButton(row, column, side) {
  let nearest;
  let distance = Infinity;
  for (const box of row.cells) {
    const button = box.querySelector("button");
    const offset = box.cellIndex - column;
    const isAhead = side === 0 || offset * side > 0;
    if (button && isAhead && Math.abs(offset) < distance) {
      nearest = button;
      distance = Math.abs(offset);
    }
  }
  return nearest;
}

/**
 * Up and down go to the nearest cell of the next row that has any, so that all can be reached.
 * @param {KeyboardEvent} event
 * @returns {void}
 */
function moveFocus(event) {
  const step = STEPS[event.key];
  const box = document.activeElement?.closest("td");
  if (!step || !(box?.parentElement instanceof HTMLTableRowElement)) return;
  event.preventDefault();
  if (step.down === 0) {
    nearestButton(box.parentElement, box.cellIndex, step.right)?.focus();
    return;
  }
  for (let index = box.parentElement.rowIndex + step.down; table.rows[index]; index += step.down) {
    const button = nearestButton(table.rows[index], box.cellIndex, 0);
    if (button) {
      button.focus();
      return;
    }
  }
}

/**
 * The table is one tab stop, which is the cell that last had the focus.
 * @param {FocusEvent} event
 * @returns {void}
 */
function moveTabStop({ target }) {
  table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  if (target instanceof HTMLElement) target.tabIndex = 0;
}

table.addEventListener("keydown", moveFocus);
table.addEventListener("focusin", moveTabStop);
objectSearch.oninput = () => show(0);
peopleSearch.oninput = () => show(0);
show(0);
