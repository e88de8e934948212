'use strict';

/** @param {() => void} onChange */
function followTheme(onChange) {
  const { dataset } = document.documentElement;
  dataset.theme = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  byId('theme').addEventListener('click', () => {
    dataset.theme = dataset.theme === 'dark' ? 'light' : 'dark';
    onChange();
  });
}

/** @param {ReportData} report */
function showReport(report) {
  const hasEvents = report.timeline.rows.length > 0;
  followTheme(() => timeline?.redraw());
  addSummary(report);
  addFindings(report, hasEvents ? (focus, process) => timeline?.showFocus(focus, process) : null);
  const timeline = hasEvents ? new Timeline(report) : null;
  if (!hasEvents) addSection('timeline', 'Timeline', hint('No event has a time. Record a timeline with `prof run`.'));
  addKernels(report);
  addRoofline(report.kernels);
  addMemory(report.memory);
  addRanks(report.ranks);
  addFlame(report.flame);
}

{
  /** @type {ReportData | DiffData} */
  const data = JSON.parse(byId('data').textContent ?? '');
  document.title = `${data.title} \u2013 prof`;
  byId('title').textContent = data.title;
  if (data.kind === 'report') {
    showReport(data);
  } else {
    followTheme(() => {});
    addChanges(data);
  }
}
