// The timeline's rows and items, and finding them.
'use strict';

const ROW_HEIGHT = 18;
const AXIS_HEIGHT = 22;
const GUTTER = 170;

/** @param {TimelineData} data */
function unpackRows(data) {
  /** @type {TimelineRow[]} */
  const rows = [];
  let top = 0;
  /** @type {(name: string, process: number, isHeading: boolean) => TimelineRow} */
  const add = (name, process, isHeading) => {
    if (name) top += 4;
    rows.push({ name, process, isHeading, top, items: [] });
    top += ROW_HEIGHT;
    return rows[rows.length - 1];
  };
  for (const { process, name, items } of data.rows) {
    if (rows.at(-1)?.process !== process) add(data.processes[process], process, true);
    const row = add(name, process, false);
    let end = 0;
    for (let i = 0; i < items.length; i += 5) {
      const start = end + items[i];
      const count = items[i + 3];
      end = start + items[i + 1];
      row.items.push({
        row, start, end, count,
        look: data.looks[items[i + 2]],
        launch: count === 1 ? items[i + 4] : 0,
        fill: count === 1 ? 1 : items[i + 4] / 100,
      });
    }
  }
  return rows;
}

/**
 * The index of the first item that ends at `time` or later.
 * @param {Item[]} items
 * @param {number} time
 */
function firstFrom(items, time) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The item at a time, or else the nearest within `slack`.
 * @param {TimelineRow} row
 * @param {number} time
 * @param {number} slack
 */
function itemNear(row, time, slack) {
  const next = firstFrom(row.items, time);
  const distance = (/** @type {Item} */ item) => Math.max(item.start - time, time - item.end);
  const near = row.items.slice(Math.max(0, next - 1), next + 1).filter((item) => distance(item) <= slack);
  return near.sort((a, b) => distance(a) - distance(b))[0] ?? null;
}

/**
 * @param {TimelineRow[]} rows
 * @param {(item: Item) => boolean} test
 */
function itemsWhere(rows, test) {
  return rows.flatMap((row) => row.items.filter(test));
}

/** @param {Item} item */
function describeItem(item) {
  const when = `${formatDuration(item.end - item.start)}, from ${formatTime(item.start)}`;
  if (item.count > 1) return `${formatCount(item.count)} events, merged. The longest is ${item.look.name}\n${when}`;
  return [item.look.name, when, item.look.details].filter(Boolean).join('\n');
}
