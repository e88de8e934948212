'use strict';

/** Draws one frame of the timeline. */
class TimelinePainter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Scene} scene
   */
  constructor(canvas, scene) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.scene = scene;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.style = getComputedStyle(canvas);
    /** @type {Map<string, { fill: string, ink: string }>} */
    this.colours = new Map();
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = '11px system-ui, sans-serif';
    this.context.textBaseline = 'middle';
  }

  paint() {
    const rows = this.scene.rows.filter((row) => this.y(row) > 0 && this.y(row) < this.height);
    const ticks = ticksOf(this.scene.from, this.scene.to, (this.width - GUTTER) / 110);
    for (const tick of ticks.values) this.box('line', this.x(tick), 0, 1, this.height);
    for (const row of rows) this.paintItems(row);
    this.paintFocus();
    this.paintLinks();
    this.box('card', 0, 0, GUTTER, this.height);
    for (const row of rows) this.paintName(row);
    this.box('card', 0, 0, this.width, AXIS_HEIGHT);
    for (const tick of ticks.values) this.text('faint', formatTime(tick, ticks.step), this.x(tick) + 3, 2, 110);
  }

  /** @param {number} time */
  x(time) {
    const { from, to } = this.scene;
    return GUTTER + ((time - from) / (to - from)) * (this.width - GUTTER);
  }

  /** @param {TimelineRow} row */
  y(row) {
    return AXIS_HEIGHT + row.top - this.scene.scroll;
  }

  /**
   * A category's colour, and the one for text on it.
   * @param {string} category
   */
  colour(category) {
    let known = this.colours.get(category);
    if (!known) {
      const fill = this.style.getPropertyValue(colourVariable(category)).trim();
      const [red, green, blue] = [1, 3, 5].map((at) => parseInt(fill.slice(at, at + 2), 16));
      known = { fill, ink: 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? '#14181d' : '#fff' };
      this.colours.set(category, known);
    }
    return known;
  }

  /** @type {(category: string, x: number, y: number, width: number, height: number) => void} */
  box(category, x, y, width, height) {
    this.context.fillStyle = this.colour(category).fill;
    this.context.fillRect(x, y, width, height);
  }

  /** @type {(x: number, y: number, width: number) => void} */
  hatch(x, y, width) {
    this.context.fillStyle = '#ffffff59';
    for (let at = x + 3; at + 3 < x + width; at += 7) {
      this.context.beginPath();
      this.context.moveTo(at, y);
      this.context.lineTo(at + 2, y);
      this.context.lineTo(Math.max(x, at - 8), y + ROW_HEIGHT - 1);
      this.context.lineTo(Math.max(x, at - 10), y + ROW_HEIGHT - 1);
      this.context.fill();
    }
  }

  /** @type {(category: string, text: string, x: number, y: number, width: number, onIt?: boolean) => void} */
  text(category, text, x, y, width, onIt = false) {
    const fits = Math.floor(width / 6.4);
    this.context.fillStyle = onIt ? this.colour(category).ink : this.colour(category).fill;
    this.context.fillText(text.length > fits ? `${text.slice(0, fits - 1)}\u2026` : text, x, y + ROW_HEIGHT / 2, width);
  }

  /** @param {TimelineRow} row */
  paintName(row) {
    if (row.isHeading) this.box('page', 0, this.y(row), this.width, ROW_HEIGHT);
    this.text(row.isHeading ? 'text' : 'faint', row.name, 6, this.y(row), (row.isHeading ? this.width : GUTTER) - 10);
  }

  /**
   * Items narrower than a pixel share it: it gets the widest one's colour, as strongly as they fill it.
   * @param {TimelineRow} row
   */
  paintItems(row) {
    const { from, to, matches } = this.scene;
    const top = this.y(row);
    let [column, filled, widest, category] = [-1, 0, -1, ''];
    const flush = () => {
      this.context.globalAlpha = Math.min(1, (category.startsWith('idle_') ? 0 : 0.3) + filled);
      if (category) this.box(category, column, top, 1, ROW_HEIGHT - 1);
      [filled, widest, category] = [0, -1, ''];
    };
    for (let i = firstFrom(row.items, from); i < row.items.length && row.items[i].start <= to; ++i) {
      const { start, end, look, fill, count } = row.items[i];
      const left = Math.max(GUTTER, this.x(start));
      const width = Math.min(this.width, this.x(end)) - left;
      const dimmed = matches !== null && !matches.has(look);
      if (Math.floor(left) !== column) flush();
      column = Math.floor(left);
      if (width < 1) {
        if (dimmed) continue;
        filled += matches === null ? width * fill : 1;
        if (width > widest) [widest, category] = [width, look.category];
        continue;
      }
      this.context.globalAlpha = dimmed ? 0.15 : Math.min(1, 0.2 + fill);
      this.box(look.category, left, top, width > 4 ? width - 0.75 : width, ROW_HEIGHT - 1);
      if (look.category.startsWith('idle_')) this.hatch(left, top, width);
      const label = count > 1 ? `${formatCount(count)} events` : (look.label ?? look.name);
      if (width > 34) this.text(look.category, label, left + 3, top, width - 6, true);
    }
    flush();
    this.context.globalAlpha = 1;
  }

  paintFocus() {
    if (this.scene.focus === null) return;
    const [left, right] = this.scene.focus.map((time) => Math.max(GUTTER - 2, Math.min(this.width + 2, this.x(time))));
    this.context.globalAlpha = 0.5;
    this.box('card', GUTTER, 0, left - GUTTER, this.height);
    this.box('card', right, 0, this.width - right, this.height);
    this.context.globalAlpha = 1;
    for (const edge of [left, right]) this.box('accent', edge - 1, 0, 2, this.height);
  }

  /** Outlines the selection, and joins a launch to its work. */
  paintLinks() {
    const { selected, linked } = this.scene;
    if (selected === null) return;
    const onScreen = (/** @type {number} */ time) => Math.max(-1e5, Math.min(1e5, this.x(time)));
    this.context.strokeStyle = this.colour('text').fill;
    this.context.lineWidth = 1.5;
    this.context.beginPath();
    for (const item of [selected, ...linked]) {
      const left = onScreen(item.start);
      this.context.rect(left, this.y(item.row), Math.max(2, onScreen(item.end) - left), ROW_HEIGHT - 1);
      this.context.moveTo(onScreen(selected.start), this.y(selected.row) + ROW_HEIGHT / 2);
      this.context.lineTo(left, this.y(item.row) + ROW_HEIGHT / 2);
    }
    this.context.stroke();
  }
}
