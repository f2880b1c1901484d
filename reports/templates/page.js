// Cards that fill when opened, buttons that copy, and an address for every view.

let unpacked;

// The bodies that a large report keeps compressed, by their cards' ids.
function packedBodies() {
  const text = document.getElementById("packed")?.dataset.bodies;
  if (!text) return {};
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

// A closed card's body is in <noscript>. That makes it mere text, so a long page opens quickly.
async function fill(card) {
  const waiting = card.querySelector(":scope > noscript");
  if (!waiting) return;
  const packed = await (unpacked ??= packedBodies());
  if (!waiting.isConnected) return;
  // The generator wrote this markup, and escaped all text in it.
  waiting.outerHTML = Object.hasOwn(packed, card.id) ? packed[card.id] : waiting.textContent;
  card.dispatchEvent(new Event("filled", { bubbles: true }));
}

async function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  for (let part = target; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
  }
  await fill(target);
  target.querySelector(":scope > summary")?.focus({ preventScroll: true });
  target.scrollIntoView();
}

// An address holds an element's id, or else the filters and `at`, an id.
function viewOf(hash) {
  const text = hash.slice(1);
  const pairs = new URLSearchParams(text.includes("=") ? text : `at=${text}`);
  return Object.fromEntries([...pairs].filter(([, value]) => value));
}

function addressOf(view) {
  const pairs = Object.entries(view).filter(([, value]) => value);
  return `#${pairs.length === 1 && view.at ? view.at : new URLSearchParams(pairs)}`;
}

let current = {};

function enter(view) {
  current = view;
  dispatchEvent(new CustomEvent("view", { detail: view }));
}

const keepPlace = () => history.replaceState({ top: scrollY }, "");

function go(view, instead = false) {
  keepPlace();
  if (instead) history.replaceState(history.state, "", addressOf(view));
  else if (addressOf(view) !== addressOf(current)) history.pushState(null, "", addressOf(view));
  enter(view);
}

// A link keeps the filters, unless it has its own or they hide what it leads to.
function follow(hash) {
  const view = viewOf(hash);
  const keeps = !hash.includes("=") && !document.getElementById(view.at)?.closest("[hidden]");
  go(keeps ? { ...current, ...view } : view);
  reveal(view.at);
}

async function arrive() {
  const [left, place] = [document.getElementById(current.at), history.state];
  enter(viewOf(location.hash));
  if (left?.matches(".card") && left.id !== current.at) left.open = false;
  await reveal(current.at);
  if (place) scrollTo(0, place.top);
}

async function copy(button) {
  const code = button.closest("details, li").querySelector(".code");
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it now";
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  const card = event.target.closest("details[id] > summary")?.parentElement;
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    follow(link.getAttribute("href"));
  } else if (card && !card.open) {
    go({ ...current, at: card.id });
  } else if (card && card.id === current.at) {
    go({ ...current, at: "" }, true);
  } else if (event.target.matches(".copy")) {
    copy(event.target);
  }
});
document.addEventListener("toggle", (event) => event.target.open && fill(event.target), true);
history.scrollRestoration = "manual";
addEventListener("scrollend", keepPlace);
addEventListener("popstate", arrive);
addEventListener("DOMContentLoaded", arrive);
