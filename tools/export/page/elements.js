// The page's small parts. Text only ever goes in as text nodes, so no name can become markup.
'use strict';

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
function element(tag, className = '', ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null));
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} label
 * @param {() => void} action
 */
function button(label, action) {
  const made = element('button', '', label);
  made.type = 'button';
  made.addEventListener('click', action);
  return made;
}

/**
 * Sets what is in backquotes as code.
 * @param {string} text
 */
function prose(text) {
  return text.split('`').map((part, i) => (i % 2 === 1 ? element('code', '', part) : part));
}

/** @param {string} text */
function hint(text) {
  return element('p', 'faint', ...prose(text));
}

/**
 * @param {MouseEvent} event
 * @param {string | null} text
 */
function showTooltip(event, text) {
  const tooltip = byId('tooltip');
  tooltip.hidden = text === null;
  tooltip.textContent = text;
  const below = event.clientY + 16;
  const fits = below + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 580))}px`;
  tooltip.style.top = `${fits ? below : event.clientY - 8 - tooltip.offsetHeight}px`;
}

/**
 * @template {Element} T
 * @param {T} target
 * @param {string} text
 */
function withTooltip(target, text) {
  target.addEventListener('mousemove', (event) => showTooltip(/** @type {MouseEvent} */ (event), text));
  target.addEventListener('mouseleave', (event) => showTooltip(/** @type {MouseEvent} */ (event), null));
  return target;
}

/** @param {string} category */
function colourVariable(category) {
  return `--${category.replaceAll('_', '-')}`;
}

/**
 * @param {string} category
 * @param {string} className
 */
function patch(category, className = '') {
  const made = element('span', category.startsWith('idle_') ? `${className} hatched` : className);
  made.style.backgroundColor = `var(${colourVariable(category)})`;
  return made;
}

/**
 * @param {Part[]} parts
 * @param {number} whole
 * @param {(value: number) => string} format
 */
function stackedBar(parts, whole, format = formatDuration) {
  return element('div', 'bar', ...parts.filter((part) => part.ns > 0).map((part) => {
    const piece = patch(part.category);
    piece.style.width = `${(100 * part.ns) / whole}%`;
    return withTooltip(piece, `${part.label}\n${format(part.ns)}`);
  }));
}

/** @param {{ category: string, label: string }[]} entries */
function legend(entries) {
  return element('div', 'legend', ...entries.map((entry) => element('span', '', patch(entry.category, 'swatch'), entry.label)));
}

/**
 * Adds a section to the page, and a link to it.
 * @param {string} id
 * @param {string} title
 * @param {Child[]} children
 */
function addSection(id, title, ...children) {
  const section = element('section', '', element('h2', '', title), ...children);
  section.id = id;
  byId('main').append(section);
  const link = element('a', '', id[0].toUpperCase() + id.slice(1));
  link.href = `#${id}`;
  byId('sections').append(link);
  return section;
}
