// The filters apply to everything below them, and live in the address.
const form = document.getElementById("filters");
const matrix = document.querySelector(".matrix");
const vocabulary = JSON.parse(matrix.dataset.vocabulary);
const labels = new Map(vocabulary.labels);
const fields = [...form.elements].filter((field) => field.name);
const dtypes = [...matrix.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const listed = (text) => text?.split(" ").filter(Boolean) ?? [];
const operators = new Map(
  [...matrix.tBodies].map(({ dataset }) => [dataset.op, { family: dataset.family, names: listed(dataset.names) }]),
);
const chosen = () => Object.fromEntries(fields.map((field) => [field.name, field.value]));
const facets = Object.fromEntries(
  ["backend", "dtype", "check", "severity", "status"].map((name) => {
    const values = [...form.elements[name].options].map((option) => option.value).filter(Boolean);
    return [name, new Map(values.map((value) => [plain(value), [value]]))];
  }),
);
for (const [word, dtype] of Object.entries(vocabulary.dtypes)) facets.dtype.set(plain(word), [dtype]);
facets.backend.set("pytorch", ["torch"]).set("paddlepaddle", ["paddle"]);
facets.check.set("backward", ["gradient"]).set("grad", ["gradient"]);
facets.status.set("new", ["fail"]);

let view = chosen();
let search = parseSearch("", operators, facets);

// Whether one of these values passes both a filter's list and the search.
function allows(name, values) {
  const typed = search.facets[name];
  const passes = (value) => (!view[name] || view[name] === value) && (!typed || typed.includes(value));
  return !(view[name] || typed) || values.some(passes);
}

const allowsOperator = (ops) => allows("op", ops) && allows("family", ops.map((op) => operators.get(op)?.family));

// An element is filtered by each of these that it has. A backend's name may have spaces.
function fits({ dataset }) {
  const own = { dtype: dataset.dtypes, check: dataset.checks, status: dataset.status, severity: dataset.severity };
  return (
    (dataset.backend === undefined || allows("backend", dataset.backend.split("\t"))) &&
    Object.entries(own).every(([name, text]) => text === undefined || allows(name, listed(text)))
  );
}

function filterSquare(square, dtype) {
  square.hidden = !allows("dtype", [dtype]);
  if (!square.dataset.checks) return false;
  const every = listed(square.dataset.checks).map((cell) => cell.split(":"));
  const cells = every.filter(([check, status, ...severities]) => allows("check", [check]) && allows("status", [status]) && allows("severity", severities));
  const states = cells.flatMap(([, status, ...severities]) => {
    const wanted = severities.filter((severity) => allows("severity", [severity]));
    return status === "known" && wanted.length ? wanted : [status];
  });
  const state = [...labels.keys()].find((key) => states.includes(key));
  const status = cells.find((cell) => cell[1] === state)?.[1] ?? (state ? "known" : "");
  if (square.textContent.trim() !== (labels.get(state) ?? "")) {
    Object.assign(square, { className: status, textContent: labels.get(state) ?? "" });
    square.dataset.state = state ?? "";
  }
  return cells.length > 0 && !square.hidden;
}

// `found` has the operators of the findings and calls that the search matches.
function filterMatrix(found) {
  for (const cell of matrix.tHead.rows[0].cells) {
    cell.hidden = cell.cellIndex > 1 && !allows("dtype", [dtypes[cell.cellIndex]]);
  }
  for (const body of matrix.tBodies) {
    const { op } = body.dataset;
    const wanted = allowsOperator([op]) && (found.has(op) || matches(search, [op], ""));
    for (const row of wanted ? body.rows : []) {
      const squares = all("td", row).filter((square) => filterSquare(square, dtypes[square.cellIndex]));
      row.hidden = !(squares.length && fits(row));
    }
    body.hidden = !wanted || [...body.rows].every((row) => row.hidden);
    document.getElementById(`op-${op}`).hidden = body.hidden;
  }
}

// A line that stands for some findings goes with them, and leads to the first that is left.
function filterMentions(root) {
  for (const line of all("[data-findings]", root)) {
    const left = listed(line.dataset.findings).find((id) => !document.getElementById(id).hidden);
    line.hidden = !left;
    if (left) line.querySelector("a").hash = left;
  }
}

function filterOperator(card) {
  for (const part of all("[data-backend]", card)) part.hidden = !fits(part);
  filterMentions(card);
  for (const part of all(".part", card)) {
    const lines = all("li, tbody tr", part);
    part.hidden = lines.length > 0 && lines.every((line) => line.hidden);
  }
}

function filterCall(call) {
  const ops = listed(call.dataset.op);
  const results = all("p", call).filter((result) => !(result.hidden = !fits(result)));
  const unread = !call.dataset.op && !(allows("dtype", []) && allows("check", []) && allows("severity", []));
  call.hidden = unread || !(results.length && fits(call) && allowsOperator(ops) && matches(search, ops, call.textContent));
}

function recount(filtering) {
  const left = (selector, root) => all(`${selector}:not([hidden])`, root).length;
  for (const group of all(".group")) {
    const count = left(".finding", group) + left(".call", group);
    group.hidden = !count;
    if (filtering && group.matches(".shelf") && count <= 60) group.open = true;
    if (group.matches("#known .shelf")) group.querySelector(".shown").textContent = `${count} finding${count === 1 ? "" : "s"}`;
    for (const total of all(`[data-of="${group.id}"]`)) {
      total.dataset.whole ??= total.textContent;
      total.textContent = filtering ? count : total.dataset.whole;
    }
  }
  for (const panel of all(".panel")) {
    panel.hidden = !fits(panel);
    for (const badge of all("a[data-count]", panel)) {
      const count = left(`li[data-count="${badge.dataset.count}"]`, panel);
      badge.hidden = !count;
      badge.firstElementChild.textContent = count;
    }
  }
  const counts = { operators: ".operator", findings: ".finding", calls: ".call" };
  const parts = Object.entries(counts).filter(([, selector]) => all(selector).length);
  const words = parts.map(([noun, selector]) => `${left(selector)} of ${all(selector).length} ${noun}`);
  form.querySelector("output").value = filtering ? words.join(", ") : "";
}

function apply() {
  if (JSON.stringify(view) === JSON.stringify((view = chosen()))) return;
  search = parseSearch(view.q, operators, facets);
  for (const card of all(".finding")) {
    const ops = listed(card.dataset.ops);
    const text = `${card.dataset.words} ${card.firstElementChild.textContent}`;
    card.hidden = !(fits(card) && allowsOperator(ops) && matches(search, ops, text));
  }
  all(".call").forEach(filterCall);
  const left = all(".finding:not([hidden]), .call:not([hidden])");
  filterMatrix(new Set(left.flatMap(({ dataset }) => listed(dataset.ops ?? dataset.op))));
  filterMentions(document);
  all(".operator:has(.part)").forEach(filterOperator);
  recount(Object.values(view).some(Boolean));
}

let typing = false;

addEventListener("view", ({ detail }) => {
  for (const field of fields) field.value = detail[field.name] ?? "";
  typing = false;
  apply();
});
form.addEventListener("input", ({ target }) => {
  // A search is one step of the history, and not one for each letter.
  go(chosen(), typing && target.name === "q");
  typing = target.name === "q";
});
form.addEventListener("reset", (event) => {
  event.preventDefault();
  go({});
});
form.addEventListener("submit", (event) => event.preventDefault());
form.querySelector(".more").addEventListener("click", ({ target }) => {
  target.ariaExpanded = form.classList.toggle("expanded");
});
matrix.addEventListener("click", ({ target }) => {
  if (target.matches("td[data-checks]")) follow(`#op-${target.closest("tbody").dataset.op}`);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  fields[0].focus();
});
document.addEventListener("filled", ({ target }) => target.matches(".operator") && filterOperator(target));
form.hidden = false;
