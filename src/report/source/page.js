"use strict";
// Draws `Data` of page.rs. Users' text enters the page only as text nodes.
const SHADES = 7, BLOCK_ROWS = 100, ROW_HEIGHT = 20, RANKING_STEP = 100, FIRST_TESTS = 10;
// Characters beside the text of a row: its number, its score and the sign of the fault.
const MARGINS = 27;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const lines = data.lines.map(([file, number, column, part]) => ({ file: data.files[file], number, column, part }));
const faulty = data.faulty.map(place => lines[place]);
let formula, order, chosen, lowest, highest;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const rankOf = line => formula.ranks[line.column];
const scoreOf = line => Number(formula.scores[line.column].replace("inf", "Infinity"));
const shown = score => score.toFixed(3).replace("Infinity", "∞");
const textOf = line => line.file.text[line.number - 1] ?? "(the source has no such line)";
const nameOf = line => `${line.file.name}:${line.number}${line.part && ` (${line.part})`}`;
// Relative to the finite scores, since some formulas stay far below 1 and others have no bounds.
const shadeOf = line =>
  scoreOf(line) <= lowest ? 0 : Math.min(SHADES, Math.ceil((scoreOf(line) - lowest) / (highest - lowest) * SHADES));

function sourceRow(number, text) {
  const row = element("div", { className: "row" }, element("span", {}, text));
  row.dataset.number = number;
  return row;
}

function drawSource() {
  for (const file of data.files) file.rows = file.text.map((text, place) => sourceRow(place + 1, text));
  for (const line of lines) {
    const { rows, text } = line.file;
    const exists = line.number >= 1 && line.number <= text.length;
    if (!exists) rows.push(sourceRow(line.number, textOf(line)));
    line.row = exists ? rows[line.number - 1] : rows.at(-1);
  }
  for (const line of faulty) line.row.classList.add("faulty");
  for (const file of data.files) {
    const listing = element("div", { className: "listing" }, element("h2", {}, file.name));
    listing.style.minWidth = `${file.text.reduce((most, text) => Math.max(most, text.length), 0) + MARGINS}ch`;
    for (let start = 0; start < file.rows.length; start += BLOCK_ROWS) {
      const block = element("div", { className: "block" }, ...file.rows.slice(start, start + BLOCK_ROWS));
      block.style.containIntrinsicHeight = `${block.children.length * ROW_HEIGHT}px`;
      listing.append(block);
    }
    byId("source").append(listing);
  }
}

function extendRanking() {
  const body = byId("ranked");
  for (const line of order.slice(body.rows.length, body.rows.length + RANKING_STEP)) {
    const link = element("button", { className: "link" }, nameOf(line));
    const cells = [rankOf(line), shown(scoreOf(line)), link, textOf(line).trim()];
    line.entry = element("tr", { onclick: () => visit(line) }, ...cells.map(cell => element("td", {}, cell)));
    line.entry.cells[1].dataset.shade = shadeOf(line);
    line.entry.classList.toggle("faulty", faulty.includes(line));
    line.entry.classList.toggle("chosen", line === chosen);
    body.append(line.entry);
  }
  byId("more").hidden = body.rows.length === order.length;
}

function testList(title, tests) {
  const item = ([number, , text]) => element("li", {}, element("b", {}, number), element("code", {}, text));
  const list = element("ul", {}, ...tests.slice(0, FIRST_TESTS).map(item));
  const all = element("button", { hidden: tests.length <= FIRST_TESTS }, `Show all ${tests.length}`);
  all.onclick = () => {
    for (const test of tests.slice(FIRST_TESTS)) list.append(item(test));
    all.remove();
  };
  return element("div", {}, element("h3", {}, `${title} (${tests.length})`), list, all);
}

function drawDetail() {
  const column = data.columns[chosen.column];
  const counts = { ef: column.failed, ep: column.passed, F: byId("failed").textContent, P: byId("passed").textContent };
  const values = { ...counts, f: counts.F, p: counts.P, nf: counts.F - counts.ef, np: counts.P - counts.ep };
  const filled = formula.expression?.replace(/\b([en]?[fp])\b/gi, name => values[name.toLowerCase()]);
  const ran = data.tests.filter((_, place) => parseInt(column.tests[place >> 2] ?? "0", 16) >> (place & 3) & 1);
  const tied = lines.filter(line => rankOf(line) === rankOf(chosen)).length - 1;
  const remarks = [
    filled && (scoreOf(chosen) === 0 || counts.P === "0") ? "0/0 counts as 0." : "",
    formula.name === "tarantula" ? "Among equal scores, the higher max(ef/F, ep/P) comes first." : "",
  ];
  byId("detail").replaceChildren(
    element("button", { id: "close", onclick: () => byId("detail").classList.add("closed") }, "Close"),
    element("h2", {}, `${nameOf(chosen)}, rank ${rankOf(chosen)} of ${lines.length}${tied ? `, tied with ${tied} more` : ""}`),
    element("p", {}, element("code", {}, textOf(chosen).trim())),
    element("p", {}, `Run by ef = ${counts.ef} of ${counts.F} failed tests, and ep = ${counts.ep} of ${counts.P} passed.`),
    element("p", { id: "working" }, filled ? `${formula.expression}\n= ${filled}\n= ${shown(scoreOf(chosen))}`
      : formula.reasons[chosen.column] ?? "No mutant of this line says more than its coverage does."),
    element("p", {}, remarks.join(" ")),
    testList("Failed tests that ran it", ran.filter(([, failed]) => failed)),
    testList("Passed tests that ran it", ran.filter(([, failed]) => !failed)),
    element("p", {}, "To see a test's outputs: ",
      element("code", {}, `faultlab rerun SUBJECT --version ${byId("version").textContent} --test N`)),
  );
}

function choose(line) {
  for (const marked of document.querySelectorAll(".chosen")) marked.classList.remove("chosen");
  chosen = line;
  line.row.classList.add("chosen");
  line.entry?.classList.add("chosen");
  byId("detail").classList.remove("closed");
  drawDetail();
}

function visit(line) {
  choose(line);
  line.row.scrollIntoView({ block: "center" });
}

function applyFormula() {
  formula = data.formulas[byId("formula").selectedIndex];
  order = [...lines].sort((a, b) => rankOf(a) - rankOf(b));
  const finite = order.map(scoreOf).filter(Number.isFinite);
  [lowest, highest] = [Math.min(0, finite.at(-1) ?? 0), finite[0] ?? 0];
  // Backwards, so that a row with several branches shows its best.
  for (const line of [...order].reverse()) {
    const { failed, passed } = data.columns[line.column];
    line.row.onclick = () => choose(line);
    line.row.dataset.shade = shadeOf(line);
    line.row.firstChild.dataset.score = failed + passed ? shown(scoreOf(line)) : "unrun";
  }
  byId("lowest").textContent = lowest && shown(lowest);
  byId("highest").textContent = shown(highest);
  byId("fault")?.replaceChildren(`◆ rank ${formula.fault_rank} of ${lines.length}`);
  byId("ranked").replaceChildren();
  extendRanking();
  if (chosen) drawDetail();
}

drawSource();
applyFormula();
byId("formula").onchange = applyFormula;
byId("more").onclick = extendRanking;
if (faulty.length) {
  const reveal = () => document.body.classList.toggle("revealed", byId("reveal").checked);
  byId("reveal").onchange = reveal;
  byId("fault").onclick = () => visit(order.find(line => faulty.includes(line)));
  reveal();
}
if (order.length) visit(order[0]);
