// The matrix of the access review. Names only ever reach the page as text nodes.
//
// Whatever repeats is stored once, and referred to by its index. An object has a row. A row pairs
// sets of people with the cell that each of them has. A cell has paths, which leave out the person.

/**
 * @typedef {{ name: string, roles: string[], is_named: boolean, is_everyone: boolean }} Person
 * @typedef {{ way: string, label: string, privileges: string }} Mark
 * @typedef {{ marks: number, paths: number[], is_blanket: boolean }} Cell
 * @typedef {{ kind: string, name: string }} Stop
 * @typedef {object} Path
 * @property {string} way
 * @property {string} privileges
 * @property {string[]} roles
 * @property {Stop[]} through
 * @property {string[]} columns
 * @property {string[]} remarks
 *
 * @typedef {[people: number, cell: number][]} Row
 * @typedef {[target: number, kind: string, name: string, row: number]} StoredObject
 * @typedef {{ target: string, kind: string, name: string, row: number, text: string }} ListedObject
 * @typedef {number[]} Column The people who share it.
 *
 * @typedef {object} Data
 * @property {Person[]} people
 * @property {number[][]} sets Sets of people.
 * @property {string[]} targets
 * @property {StoredObject[]} objects
 * @property {Row[]} rows
 * @property {Cell[]} cells
 * @property {Mark[][]} marks Cells with the same marks give the same access.
 * @property {Path[]} paths
 */

const ROWS_PER_PAGE = 50;
const MOST_COLUMNS = 60;
/** The most people that the start of a drawn path names. */
const MOST_NAMED = 2;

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

/**
 * Adds a value to the list under a key.
 * @template K, V
 * @param {Map<K, V[]>} lists
 * @param {K} key
 * @param {V} value
 * @returns {void}
 */
function addTo(lists, key, value) {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

/** @type {Data} */
const data = JSON.parse(find("data", HTMLScriptElement).text);
const objects = data.objects.map(unpack);
const table = find("matrix", HTMLTableElement);
const objectSearch = find("objects", HTMLInputElement);
const peopleSearch = find("people", HTMLInputElement);
const wayChoice = find("way", HTMLSelectElement);
const showsEmpty = find("empty", HTMLInputElement);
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
 * @param {string} way
 * @returns {string} "through a view", as the legend has it.
 */
function wayWords(way) {
  return document.querySelector(`.legend .${way}`)?.textContent ?? way;
}

/**
 * @param {HTMLInputElement} input
 * @returns {string[]}
 */
function searchWords(input) {
  return input.value.toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * @returns {boolean[]} For each person, whether any word searched for is in their name, or is one
 * of their roles.
 */
function matchPeople() {
  const words = searchWords(peopleSearch);
  const matches = [];
  for (const { name, roles } of data.people) {
    const isNamed = words.some((word) => name.toLowerCase().includes(word));
    const isInRole = roles.some((role) => words.includes(role.toLowerCase()));
    matches.push(words.length === 0 || isNamed || isInRole);
  }
  return matches;
}

/**
 * @param {Cell} cell
 * @returns {boolean}
 */
function hasChosenWay(cell) {
  if (wayChoice.value === "") return true;
  return cell.paths.some((path) => data.paths[path].way === wayChoice.value);
}

/**
 * The objects that have all the words searched for. If people or a way are asked for too, only
 * those that one of them reaches in that way.
 * @param {boolean[]} isAsked For each person.
 * @returns {{ found: ListedObject[], filled: ListedObject[] }} `filled` leaves out the empty rows,
 * which only those reach who reach everything.
 */
function matchObjects(isAsked) {
  const asksAboutAll = searchWords(peopleSearch).length === 0 && wayChoice.value === "";
  const isSetAsked = data.sets.map((people) => people.some((person) => isAsked[person]));
  const askedCells = [];
  for (const row of data.rows) {
    const cells = [];
    for (const [set, cell] of row) {
      if (isSetAsked[set] && hasChosenWay(data.cells[cell])) cells.push(data.cells[cell]);
    }
    askedCells.push(cells);
  }

  const words = searchWords(objectSearch);
  const found = [];
  const filled = [];
  for (const object of objects) {
    const cells = askedCells[object.row];
    if (!asksAboutAll && cells.length === 0) continue;
    if (!words.every((word) => object.text.includes(word))) continue;
    found.push(object);
    if (cells.some((cell) => !cell.is_blanket)) filled.push(object);
  }
  return { found, filled };
}

/**
 * @param {number} row
 * @returns {(Cell | undefined)[]} For each person.
 */
function cellsByPerson(row) {
  const cells = new Array(data.people.length);
  for (const [set, cell] of data.rows[row]) {
    for (const person of data.sets[set]) cells[person] = data.cells[cell];
  }
  return cells;
}

/**
 * Puts people in one column if they have the same on all the objects, by whatever paths. They start
 * in one, and each row splits the columns whose people it treats differently.
 * @param {ListedObject[]} listed
 * @param {boolean[]} isAsked For each person.
 * @returns {Column[]} The largest first, and those that stand for everyone last.
 */
function shareColumns(listed, isAsked) {
  const asked = [...data.people.keys()].filter((person) => isAsked[person]);
  let columns = [asked.filter((person) => !data.people[person].is_everyone)];
  for (const row of new Set(listed.map((object) => object.row))) {
    const cells = cellsByPerson(row);
    const split = [];
    for (const column of columns) {
      const byMarks = new Map();
      for (const person of column) addTo(byMarks, cells[person]?.marks, person);
      split.push(...byMarks.values());
    }
    columns = split;
  }
  columns.sort((a, b) => b.length - a.length || a[0] - b[0]);
  for (const person of asked) {
    if (data.people[person].is_everyone) columns.push([person]);
  }
  return columns;
}

/**
 * @param {number[]} people
 * @param {number} most
 * @returns {string} "alice, bob and 7 more"
 */
function someOf(people, most) {
  const names = people.slice(0, most).map((person) => data.people[person].name);
  const more = people.length - names.length;
  return more > 0 ? `${names.join(", ")} and ${more} more` : names.join(", ");
}

/**
 * @param {number[]} people More than one.
 * @returns {string} "9 people", or "9 logins" if the policy does not know them all as people.
 */
function countOf(people) {
  const areNamed = people.every((person) => data.people[person].is_named);
  return `${people.length} ${areNamed ? "people" : "logins"}`;
}

/**
 * @param {string} subject
 * @param {HTMLElement[]} parts
 * @returns {void}
 */
function openDialog(subject, parts) {
  find("subject", HTMLElement).textContent = subject;
  find("explanation", HTMLElement).replaceChildren(...parts);
  find("dialog", HTMLDialogElement).showModal();
}

/**
 * @param {number[]} people
 * @returns {HTMLElement}
 */
function makeNames(people) {
  const names = make("ul", "names");
  for (const person of people) names.append(make("li", "", data.people[person].name));
  return names;
}

/**
 * A path as boxes and arrows. It is an ordered list, so a screen reader reads it in order.
 * @param {Path} path
 * @param {number[]} people
 * @param {ListedObject} object
 * @returns {HTMLElement}
 */
function drawPath(path, people, object) {
  const picture = make("ol", "path");
  /** @type {(className: string, kind: string, name: string) => void} */
  const addBox = (className, kind, name) => {
    const box = make("span", className, make("small", "", kind), " ", make("code", "", name));
    picture.append(make("li", "", box));
  };
  const who = people.length > 1 ? countOf(people) : "who";
  addBox("person", who, someOf(people, MOST_NAMED));
  for (const role of path.roles) addBox("role", "role", role);
  for (const stop of path.through) addBox("through", stop.kind, stop.name);
  const columns = path.columns.length > 0 ? ` (${path.columns.join(", ")})` : "";
  addBox("object", object.kind, object.name + columns);

  const summary = make("p", "", make("b", path.way, path.privileges));
  if (path.way !== "held") summary.append(` ${wayWords(path.way)}`);
  const figure = make("figure", "", summary, picture);
  if (path.remarks.length > 0) figure.append(make("p", "quiet", path.remarks.join("; ")));
  if (people.length > MOST_NAMED) {
    const heading = make("summary", "", `All ${people.length}`);
    figure.append(make("details", "", heading, makeNames(people)));
  }
  return figure;
}

/**
 * Shows each path behind a cell, with the people of the column who have it.
 * @param {Column} column
 * @param {ListedObject} object
 * @returns {void}
 */
function explainCell(column, object) {
  const cells = cellsByPerson(object.row);
  /** @type {Map<number, number[]>} */
  const peopleByPath = new Map();
  for (const person of column) {
    for (const path of cells[person]?.paths ?? []) addTo(peopleByPath, path, person);
  }
  const figures = [];
  for (const [path, people] of peopleByPath) {
    figures.push(drawPath(data.paths[path], people, object));
  }
  const { target, kind, name } = object;
  openDialog(`${someOf(column, MOST_NAMED)} on ${kind} ${name} (${target})`, figures);
}

/**
 * @param {HTMLElement[]} children
 * @param {() => void} action
 * @returns {HTMLElement}
 */
function makeButton(children, action) {
  const button = make("button", "", ...children);
  button.tabIndex = -1;
  button.onclick = action;
  return button;
}

/**
 * @param {Column} column
 * @returns {HTMLElement} Its one person or how many it has, and the roles that they are all in.
 */
function makeHeading(column) {
  const first = data.people[column[0]];
  /** @type {(role: string) => boolean} */
  const isCommon = (role) => column.every((person) => data.people[person].roles.includes(role));
  const roles = first.roles.filter(isCommon).join(", ");
  const isShared = column.length > 1;
  const title = isShared ? countOf(column) : first.name;
  const about = isShared && roles === "" ? someOf(column, MOST_NAMED) : roles;

  const button = makeButton([make("b", "", title), make("span", "quiet", about)], () => {
    const where = make("p", "quiet", roles === "" ? "" : `In ${roles}`);
    if (isShared) openDialog(`${title} with the same access`, [where, makeNames(column)]);
    else openDialog(title, [where]);
  });
  button.title = `${title}\n${about}`;
  const heading = make("th", "", button);
  heading.setAttribute("scope", "col");
  return heading;
}

/**
 * @param {ListedObject} object
 * @param {Column[]} columns
 * @returns {HTMLElement}
 */
function makeRow(object, columns) {
  const context = make("span", "quiet", `${object.target} ${object.kind}`);
  const heading = make("th", "", context, make("span", "", object.name));
  heading.setAttribute("scope", "row");
  const row = make("tr", "", heading);
  const cells = cellsByPerson(object.row);
  for (const column of columns) {
    const cell = cells[column[0]];
    const box = make("td", "");
    row.append(box);
    if (!cell) continue;
    const marks = data.marks[cell.marks];
    const chips = marks.map((mark) => make("span", mark.way, mark.label));
    const button = makeButton(chips, () => explainCell(column, object));
    button.title = marks.map((mark) => `${mark.privileges}: ${wayWords(mark.way)}`).join("; ");
    button.ariaLabel = button.title;
    box.append(button);
  }
  return row;
}

/**
 * Draws one page of the objects, so that their number never slows the page down.
 * @param {ListedObject[]} listed
 * @param {Column[]} allColumns
 * @param {number} start
 * @returns {void}
 */
function showPage(listed, allColumns, start) {
  const page = listed.slice(start, start + ROWS_PER_PAGE);
  const cells = page.map((object) => cellsByPerson(object.row));
  const columns = allColumns.filter((column) => cells.some((row) => row[column[0]]));
  const shown = columns.slice(0, MOST_COLUMNS);
  const headings = make("tr", "", make("th", "", "Object"), ...shown.map(makeHeading));
  const body = make("tbody", "", ...page.map((object) => makeRow(object, shown)));
  table.replaceChildren(make("thead", "", headings), body);
  body.querySelector("button")?.setAttribute("tabindex", "0");

  let status = "Nothing matches";
  if (listed.length > 0) status = `${start + 1} to ${start + page.length} of ${listed.length}`;
  const hidden = columns.slice(MOST_COLUMNS).flat().length;
  if (hidden > 0) status += `; ${hidden} more people have access, search to see them`;
  find("status", HTMLElement).textContent = status;

  previous.disabled = start === 0;
  previous.onclick = () => showPage(listed, allColumns, start - ROWS_PER_PAGE);
  next.disabled = start + ROWS_PER_PAGE >= listed.length;
  next.onclick = () => showPage(listed, allColumns, start + ROWS_PER_PAGE);
}

/** @returns {void} */
function search() {
  const isAsked = matchPeople();
  const { found, filled } = matchObjects(isAsked);
  // Whoever searches for one empty row wants to see it.
  const canFold = filled.length > 0 && filled.length < found.length;
  find("folded", HTMLElement).hidden = !canFold;
  find("folded-count", HTMLElement).textContent = String(found.length - filled.length);
  const listed = canFold && !showsEmpty.checked ? filled : found;
  showPage(listed, shareColumns(listed, isAsked), 0);
}

for (const control of [objectSearch, peopleSearch, wayChoice, showsEmpty]) {
  control.addEventListener("input", search);
}
// Paper cannot be clicked on.
window.addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
search();
