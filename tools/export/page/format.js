'use strict';

/**
 * Three significant digits and a unit.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; ++unit) value /= step;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number | null} ns */
function formatDuration(ns) {
  return ns === null ? '' : scaled(ns, 1000, ['ns', 'us', 'ms', 's']);
}

/** @param {number} bytes */
function formatBytes(bytes) {
  return scaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
}

/** @param {number} flops */
function formatFlops(flops) {
  return scaled(flops, 1000, ['FLOP/s', 'kFLOP/s', 'MFLOP/s', 'GFLOP/s', 'TFLOP/s', 'PFLOP/s']);
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString('en-US');
}

/** @param {number} percent */
function formatPercent(percent) {
  return `${percent.toFixed(1)}%`;
}

/**
 * A point in time, with enough digits to tell points `step` apart.
 * @param {number} ns
 * @param {number} step
 */
function formatTime(ns, step = 1000) {
  return `${(ns / 1e9).toFixed(Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(step)))))} s`;
}

/**
 * Round values in a stretch, at most `most` of them.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 */
function ticksOf(from, to, most) {
  const rough = Math.max(1, (to - from) / most);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  const first = Math.ceil(from / step);
  const values = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
  return { step, values };
}
