// The roofline, memory over time, and the flame graph.
'use strict';

const SERIES_COLOURS = ['kernel', 'idle_host', 'copy', 'nccl', 'idle_sync', 'idle_queued'];
const PLOT = { width: 1000, left: 86, right: 975, top: 12 };

/**
 * A chart's grid and labels. Each tick is a place in pixels and its text.
 * @param {number} bottom
 * @param {[number, string][]} across
 * @param {[number, string][]} up
 * @param {string} label
 */
function chartFrame(bottom, across, up, label) {
  const chart = svgElement('svg', { viewBox: `0 0 ${PLOT.width} ${bottom + 38}`, class: 'chart', role: 'img', 'aria-label': label });
  for (const [x, text] of across) {
    chart.append(svgElement('path', { d: `M${x} ${PLOT.top}V${bottom}`, stroke: 'var(--line)' }),
      svgElement('text', { x, y: bottom + 15, 'text-anchor': 'middle' }, text));
  }
  for (const [y, text] of up) {
    chart.append(svgElement('path', { d: `M${PLOT.left} ${y}H${PLOT.right}`, stroke: 'var(--line)' }),
      svgElement('text', { x: PLOT.left - 6, y: y + 4, 'text-anchor': 'end' }, text));
  }
  chart.append(svgElement('text', { x: (PLOT.left + PLOT.right) / 2, y: bottom + 32, 'text-anchor': 'middle' }, label));
  return chart;
}

/**
 * A scale over whole powers of ten that holds all of `values`.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 */
function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.2);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.1);
  const powers = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return { powers, place: (/** @type {number} */ value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from) };
}

/** @param {Kernel[]} kernels */
function addRoofline(kernels) {
  const points = kernels.flatMap((kernel) => kernel.roofline.map((point) => ({ kernel, ...point })));
  if (points.length === 0) {
    addSection('roofline', 'Roofline', hint('It needs FLOP and DRAM counters: record with `prof run --set roofline`.'));
    return;
  }
  const bottom = 360;
  const precisions = [...new Set(points.map((point) => point.precision))];
  const colourOf = (/** @type {string} */ precision) => `var(${colourVariable(SERIES_COLOURS[precisions.indexOf(precision)])})`;
  const roofs = precisions.flatMap((precision) => {
    const known = points.find((point) => point.precision === precision && point.peak && point.bandwidth);
    return known?.peak && known.bandwidth ? [{ precision, peak: known.peak, bandwidth: known.bandwidth }] : [];
  });
  const x = logScale([...points.map((point) => point.intensity), ...roofs.flatMap((roof) => [roof.peak / roof.bandwidth, roof.peak / roof.bandwidth / 10])], PLOT.left, PLOT.right);
  const y = logScale([...points.flatMap((point) => [point.flops, point.roof ?? point.flops]),
    ...roofs.flatMap((roof) => [roof.peak, roof.bandwidth * x.powers[0]])], bottom, PLOT.top);
  const chart = chartFrame(bottom, x.powers.map((power) => [x.place(power), String(power)]),
    y.powers.map((power) => [y.place(power), formatFlops(power).replace(/\.0+/, '')]), 'FLOP for each byte of DRAM traffic');
  for (const { precision, peak, bandwidth } of roofs) {
    const d = `M${PLOT.left} ${y.place(bandwidth * x.powers[0])}L${x.place(peak / bandwidth)} ${y.place(peak)}H${PLOT.right}`;
    chart.append(svgElement('path', { d, fill: 'none', stroke: colourOf(precision), 'stroke-width': 2 }));
  }
  points.forEach(({ kernel, precision, intensity, flops, roof, headroom }, index) => {
    const [cx, cy] = [x.place(intensity), y.place(flops)];
    const room = headroom === null ? 'headroom unknown' : `${headroom.toFixed(1)}\u00d7 headroom`;
    if (roof && headroom !== null) chart.append(svgElement('path', { d: `M${cx} ${cy}V${y.place(roof)}`, stroke: colourOf(precision), 'stroke-dasharray': '3 3' }));
    chart.append(withTooltip(svgElement('circle', { cx, cy, r: 6, fill: colourOf(precision), stroke: 'var(--card)' }),
      `${kernel.name}\n${precision}: ${formatFlops(flops)} at ${intensity.toPrecision(3)} FLOP/byte\n${room}`));
    const leftward = cx > 0.7 * PLOT.width;
    const label = { x: cx + (leftward ? -10 : 10), y: cy + 15, 'text-anchor': leftward ? 'end' : 'start' };
    if (index < 8) chart.append(svgElement('text', label, `${kernel.label.slice(0, 36)}, ${room}`));
  });
  addSection('roofline', 'Roofline', legend(precisions.map((label, i) => ({ category: SERIES_COLOURS[i], label }))), chart,
    roofs.length === 0 ? hint('The roofs need the GPU\'s peak rates, which `prof run --set roofline` records.') : null);
}

/** @param {ReportData['memory']} allSeries */
function addMemory(allSeries) {
  if (allSeries.length === 0) {
    addSection('memory', 'Memory', hint('Record allocations with `prof run --cuda-memory-usage`.'));
    return;
  }
  const bottom = 190;
  const ranked = allSeries.map((each) => ({ ...each, peak: each.points.reduce((most, point) => Math.max(most, point[1]), 1) }))
    .sort((a, b) => b.peak - a.peak);
  const series = ranked.slice(0, SERIES_COLOURS.length);
  const from = Math.min(...series.map(({ points }) => points[0][0]));
  const to = Math.max(from + 1, ...series.map(({ points }) => points[points.length - 1][0]));
  const x = (/** @type {number} */ time) => PLOT.left + ((time - from) / (to - from)) * (PLOT.right - PLOT.left - 20);
  const y = (/** @type {number} */ bytes) => bottom - (bytes / series[0].peak) * (bottom - PLOT.top);
  const ticks = ticksOf(from, to, 8);
  const chart = chartFrame(bottom, ticks.values.map((time) => [x(time), formatTime(time, ticks.step)]),
    [0, 0.25, 0.5, 0.75, 1].map((share) => [y(share * series[0].peak), formatBytes(share * series[0].peak)]), 'Time');
  series.forEach(({ points }, i) => {
    const d = `M${x(points[0][0])} ${bottom}${points.map(([time, bytes]) => `H${x(time).toFixed(1)}V${y(bytes).toFixed(1)}`).join('')}H${PLOT.right}`;
    chart.append(svgElement('path', { d, fill: 'none', stroke: `var(${colourVariable(SERIES_COLOURS[i])})`, 'stroke-width': 1.5 }));
  });
  addSection('memory', 'Live memory',
    legend(series.map(({ name, peak }, i) => ({ category: SERIES_COLOURS[i], label: `${name}, peak ${formatBytes(peak)}` }))), chart,
    series.length < ranked.length ? hint(`These have the highest peaks of ${ranked.length}; \`prof stats --report memory\` lists all.`) : null);
}

/** @param {ReportData['flame']} flame */
function addFlame({ total, hasStacks, boxes }) {
  const advice = hasStacks ? null : hint('For host stacks, record with `--python-backtrace=cuda` or `--backtrace=cuda`.');
  if (!boxes.some((box) => box.depth > 0)) {
    addSection('flame', 'Flame graph', advice ?? hint('It needs GPU times, which API-only mode lacks.'));
    return;
  }
  const graph = element('div', 'flame');
  /** @type {FlameBox} */
  const root = { name: 'All GPU work', category: 'operator', depth: -1, start: 0, ns: total };
  const draw = (/** @type {FlameBox} */ open) => {
    const shown = [root, ...boxes].filter((box) => box.start < open.start + open.ns && box.start + box.ns > open.start && box.ns >= open.ns / 1000);
    graph.style.height = `${18 * (2 + shown.reduce((deepest, box) => Math.max(deepest, box.depth), 0))}px`;
    graph.replaceChildren(...shown.map((box) => {
      const made = element('div', box.category, box.name);
      Object.assign(made.style, {
        top: `${18 * (box.depth + 1)}px`,
        left: `${(100 * Math.max(0, box.start - open.start)) / open.ns}%`,
        width: `${100 * Math.min(1, box.ns / open.ns)}%`,
        background: `var(${colourVariable(box.category)})`,
      });
      made.addEventListener('click', () => draw(box));
      return withTooltip(made, `${box.name}\n${formatDuration(box.ns)}, ${formatPercent((100 * box.ns) / total)}`);
    }));
  };
  draw(root);
  addSection('flame', `GPU time, by ${hasStacks ? 'host stack, ' : ''}range and kernel`, advice, element('div', 'scroller', graph));
}
