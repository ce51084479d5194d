// Draws the data that `causes_page.py` writes. Users' text only ever goes into text nodes.
"use strict";

const { groups, causes, reports } = JSON.parse(document.getElementById("data").textContent);
const [chart, list, search, select, leastSureFirst] = [".chart", ".reports", ".search", ".group select", ".order input"]
  .map((selector) => document.querySelector(selector));
const BATCH = 40;
// Of a long report, this many characters are shown on each side of a mark.
const CONTEXT = 400;
let chosen = null;
let shown = [];

const format = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${format(count)} ${noun}${count === 1 ? "" : "s"}`;
const isCounted = (report) => report.text.trim() !== "";
// A report without a confidence comes after all that have one.
const sureness = (position) => reports[position].roots[0]?.confidence ?? Number.MAX_VALUE;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// A browser goes by the first letter, but an Urdu report may well start with "CNC".
function directed(element) {
  const count = (letters) => element.textContent.match(letters)?.length ?? 0;
  element.dir = count(/[\p{Script=Arabic}\p{Script=Hebrew}]/gu) > count(/\p{L}/gu) / 2 ? "rtl" : "auto";
  element.lang = "";
  return element;
}

function appendInBatches(parent, items, draw, start = 0) {
  const drawn = items.slice(start, start + BATCH).map(draw);
  parent.append(...drawn);
  const rest = items.length - start - BATCH;
  if (rest > 0) {
    const more = make("button", "more", `Show more (${format(rest)} left)`);
    more.addEventListener("click", () => {
      more.remove();
      const first = appendInBatches(parent, items, draw, start + BATCH);
      if (first.tabIndex < 0) first.tabIndex = -1;
      first.focus({ preventScroll: true });
    });
    parent.append(more);
  }
  return drawn[0];
}

function bar(tag, name, count, total, length) {
  const fill = make("span", "fill");
  fill.style.width = `${100 * length}%`;
  fill.style.visibility = count ? "" : "hidden";
  return make(tag, "bar", make("bdi", "name", name), fill, make("span", "count", `${format(count)} of ${format(total)}`));
}

// Offsets count code points, as Python does, so `letters` is an array of those.
function quotation(letters, marks) {
  const cuts = [...new Set([0, letters.length, ...marks.flatMap(({ start, end }) => [start, end])])];
  cuts.sort((first, second) => first - second);
  const words = (start, end) => letters.slice(start, end).join("");
  const quote = make("blockquote", "");
  cuts.slice(1).forEach((end, position) => {
    const start = cuts[position];
    const mark = marks.find((span) => span.start <= start && start < span.end);
    if (mark) quote.append(make("mark", mark.role, words(start, end)));
    else if (end - start <= 3 * CONTEXT) quote.append(words(start, end));
    else quote.append(`${words(start, start + CONTEXT)} … ${words(end - CONTEXT, end)}`);
  });
  return directed(quote);
}

function article(report, span) {
  const letters = Array.from(report.text);
  const marked = (role) => ([start, end]) => ({ start, end, role });
  const chains = report.roots.map((root) => root.chain);
  const through = ([start]) => start === span[0];
  const after = span ? chains.map((chain) => (chain.some(through) ? chain.slice(chain.findIndex(through)) : [])) : chains;
  const marks = [...(span ? [span] : chains.map((chain) => chain[0])).map(marked("cause"))];
  marks.push(...after.flat().map(marked("effect")));
  const step = ([start, end]) => directed(make("bdi", "", letters.slice(start, end).join("")));
  const roots = report.roots.map(({ name, confidence, note, chain }) => {
    const steps = chain.flatMap((place, position) => [position ? " → " : ": ", step(place)]);
    const item = make("li", "", make("b", "", make("bdi", "", name)), ...steps);
    if (chain[0][2]) item.append(` (page ${chain[0][2]})`);
    if (confidence !== null) item.append(" ", make("span", "confidence", `confidence ${confidence.toFixed(2)}`));
    if (note) item.append(make("div", "", note));
    return item;
  });
  const heading = make("h3", "", make("bdi", "", report.id), make("small", "", groups[report.group] ?? ""));
  const ending = report.note ? make("p", "note", report.note) : make("ol", "", ...roots);
  return make("article", "", heading, quotation(letters, marks), ending);
}

function split(spans) {
  const [counts, sizes] = [groups.map(() => 0), groups.map(() => 0)];
  reports.forEach((report, position) => shown[position] && isCounted(report) && sizes[report.group]++);
  for (const [position] of spans) counts[reports[position].group]++;
  const rows = groups.map((name, group) => [name, counts[group], sizes[group]]).filter(([, , size]) => size);
  const highest = rows.reduce((most, [, count, size]) => Math.max(most, count / size), 0) || 1;
  const pane = make("div", "split");
  appendInBatches(pane, rows, ([name, count, size]) => bar("div", name, count, size, count / size / highest));
  return pane;
}

function drawReports() {
  const all = chosen ? chosen.spans : reports.map((_, position) => [position]);
  const spans = all.filter(([position]) => shown[position]);
  if (leastSureFirst?.checked) spans.sort(([first], [second]) => sureness(first) - sureness(second));
  const name = make("bdi", "", chosen ? chosen.name : "Reports");
  list.replaceChildren(make("h2", "", name, make("small", "", counted(spans.length, "report"))));
  if (chosen && select) list.append(split(spans));
  appendInBatches(list, spans, ([position, ...span]) => article(reports[position], chosen && span));
  list.scrollTop = 0;
}

function drawChart() {
  const total = reports.filter((report, position) => shown[position] && isCounted(report)).length;
  const rows = causes.map((cause) => [cause, cause.spans.filter(([position]) => shown[position]).length]);
  const ranked = rows.filter(([, count]) => count).sort((first, second) => second[1] - first[1]);
  if (!ranked.some(([cause]) => cause === chosen)) chosen = null;
  const hint = ranked.length ? "Click one to see its reports." : "None found.";
  chart.replaceChildren(make("h2", "", "Causes", make("small", "", hint)));
  appendInBatches(chart, ranked, ([cause, count]) => {
    const button = bar("button", cause.name, count, total, count / ranked[0][1]);
    button.setAttribute("aria-pressed", cause === chosen);
    button.addEventListener("click", () => {
      chosen = chosen === cause ? null : cause;
      chart.querySelector('[aria-pressed="true"]')?.setAttribute("aria-pressed", false);
      button.setAttribute("aria-pressed", cause === chosen);
      drawReports();
    });
    return button;
  });
}

const searched = reports.map((report) => [report.id, report.text, groups[report.group] ?? ""].join(" ").toLowerCase());
for (const { name, spans } of causes) {
  for (const [position] of spans) searched[position] += ` ${name.toLowerCase()}`;
}

function update() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const group = (select?.selectedIndex ?? 0) - 1;
  shown = reports.map((report, position) =>
    (group < 0 || report.group === group) && words.every((word) => searched[position].includes(word)));
  drawChart();
  drawReports();
}

for (const name of groups) select.append(make("option", "", name));
search.addEventListener("input", update);
select?.addEventListener("change", update);
leastSureFirst?.addEventListener("change", drawReports);
update();
