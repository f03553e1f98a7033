// Moving about the matrix by keyboard. It knows only the table's buttons, and none of the data.

/** @typedef {{ down: number, right: number }} Step */

/** @type {Record<string, Step | undefined>} */
const STEPS = {
  ArrowUp: { down: -1, right: 0 },
  ArrowDown: { down: 1, right: 0 },
  ArrowLeft: { down: 0, right: -1 },
  ArrowRight: { down: 0, right: 1 },
};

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
 * @param {HTMLTableElement} table
 * @param {KeyboardEvent} event
 * @returns {void}
 */
function moveFocus(table, event) {
  const step = STEPS[event.key];
  const box = document.activeElement?.parentElement;
  if (!step || !(box instanceof HTMLTableCellElement)) return;
  const row = box.parentElement;
  if (!(row instanceof HTMLTableRowElement)) return;
  event.preventDefault();
  if (step.down === 0) {
    nearestButton(row, box.cellIndex, step.right)?.focus();
    return;
  }
  for (let index = row.rowIndex + step.down; table.rows[index]; index += step.down) {
    const button = nearestButton(table.rows[index], box.cellIndex, 0);
    if (button) {
      button.focus();
      return;
    }
  }
}

/**
 * The table is one tab stop, which is the cell that last had the focus.
 * @param {HTMLTableElement} table
 * @param {FocusEvent} event
 * @returns {void}
 */
function moveTabStop(table, { target }) {
  table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  if (target instanceof HTMLElement) target.tabIndex = 0;
}

const matrix = document.getElementById("matrix");
if (matrix instanceof HTMLTableElement) {
  matrix.addEventListener("keydown", (event) => moveFocus(matrix, event));
  matrix.addEventListener("focusin", (event) => moveTabStop(matrix, event));
}
