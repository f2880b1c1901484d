// The filters apply to the matrix, the findings and the operators, and live in the address.
const form = document.getElementById("filters");
const matrix = document.querySelector(".matrix");
const marks = JSON.parse(matrix.dataset.marks);
const fields = [...form.elements].filter((field) => field.name);
const dtypes = [...matrix.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
const families = new Map([...matrix.tBodies].map(({ dataset }) => [dataset.op, dataset.family]));
const overAllChecks = new Map();
let applied = "";

const chosen = () => Object.fromEntries(fields.map((field) => [field.name, field.value]));
const query = () => String(new URLSearchParams(Object.entries(chosen()).filter(([, value]) => value)));
const allows = (wanted, ...values) => !wanted || values.includes(wanted);

function found(view, ...texts) {
  const text = texts.join(" ").toLowerCase();
  return view.q.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function draw(square, cell) {
  if (!overAllChecks.has(square)) overAllChecks.set(square, square.cloneNode(true));
  const [, status = "", worst, passing, cases] = cell ?? [];
  const small = Object.assign(document.createElement("small"), { textContent: passing });
  Object.assign(square, { className: status, title: cell ? `${status}: ${cases} cases` : "" });
  square.replaceChildren(...(cell ? [`${marks[status]} ${worst} `, small] : []));
}

function restore(square) {
  const whole = overAllChecks.get(square);
  if (!overAllChecks.delete(square)) return;
  Object.assign(square, { className: whole.className, title: whole.title });
  square.replaceChildren(...whole.childNodes);
}

function filterRow(row, { op, family }, view) {
  const { backend } = row.dataset;
  let any = false;
  for (const square of row.querySelectorAll("td")) {
    const dtype = dtypes[square.cellIndex];
    const cells = (square.dataset.checks?.split(" ") ?? [])
      .map((cell) => cell.split(","))
      .filter(([check]) => allows(view.check, check));
    if (view.check) draw(square, cells[0]);
    else restore(square);
    const fits = cells.some(
      ([check, status]) =>
        allows(view.status, status) && found(view, op, family, backend, dtype, check, status),
    );
    square.hidden = !allows(view.dtype, dtype);
    square.classList.toggle("aside", cells.length > 0 && !fits);
    any ||= fits && !square.hidden;
  }
  row.hidden = !(any && allows(view.op, op) && allows(view.family, family) && allows(view.backend, backend));
  return !row.hidden;
}

function findingFits(card, view) {
  const { backend, check, status, words } = card.dataset;
  const [ops, types] = [card.dataset.ops.split(" "), card.dataset.dtypes.split(" ")];
  const own = ops.map((op) => families.get(op));
  return (
    allows(view.op, ...ops) &&
    allows(view.family, ...own) &&
    allows(view.backend, backend) &&
    allows(view.dtype, ...types) &&
    allows(view.check, check) &&
    allows(view.status, status) &&
    found(view, ...ops, ...own, ...types, status, words, card.firstElementChild.textContent)
  );
}

function filterDetails(view) {
  for (const row of document.querySelectorAll("tr[data-dtype]")) {
    row.hidden = !(allows(view.dtype, row.dataset.dtype) && allows(view.check, row.dataset.check));
  }
}

function apply() {
  if (applied === (applied = query())) return;
  const view = chosen();
  for (const cell of matrix.tHead.rows[0].cells) {
    cell.hidden = cell.cellIndex > 1 && !allows(view.dtype, dtypes[cell.cellIndex]);
  }
  const shown = new Set();
  for (const body of matrix.tBodies) {
    body.hidden = ![...body.rows].filter((row) => filterRow(row, body.dataset, view)).length;
    if (!body.hidden) shown.add(body.dataset.op);
  }
  for (const card of document.querySelectorAll(".operator")) card.hidden = !shown.has(card.dataset.op);
  const findings = [...document.querySelectorAll(".finding")];
  for (const card of findings) card.hidden = !findingFits(card, view);
  for (const section of document.querySelectorAll("#new, #known")) {
    section.hidden = !section.querySelector(".finding:not([hidden])");
  }
  filterDetails(view);
  const left = findings.filter((card) => !card.hidden).length;
  form.querySelector("output").value = applied
    ? `${shown.size} of ${families.size} operators, ${left} of ${findings.length} findings`
    : "";
}

function follow() {
  const address = addressed();
  for (const field of fields) field.value = address.get(field.name) ?? "";
  apply();
}

function changed() {
  apply();
  history.replaceState(null, "", `#${query()}`);
}

// A link keeps the filters, unless they hide what it leads to.
document.addEventListener("click", (event) => {
  const id = event.target.closest('a[href^="#"]')?.getAttribute("href").slice(1);
  const target = id && document.getElementById(id);
  if (!target || target.closest("[hidden]") || !query()) return reveal(id);
  event.preventDefault();
  location.hash = `${query()}&${new URLSearchParams({ at: id })}`;
  reveal(id);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  fields[0].focus();
});
document.addEventListener("filled", () => filterDetails(chosen()));
form.addEventListener("input", changed);
form.addEventListener("reset", () => setTimeout(changed));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => {
  follow();
  reveal(addressed().get("at"));
});
form.hidden = false;
follow();
