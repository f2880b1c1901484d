// Cards that fill when opened, buttons that copy, and links to whatever is folded away.

// A closed card's body is in <noscript>. That makes it mere text, so a long page opens quickly.
function fill(card) {
  const waiting = card.querySelector(":scope > noscript");
  if (!waiting) return;
  // The generator wrote this markup, and escaped all text in it.
  waiting.outerHTML = waiting.textContent;
  card.dispatchEvent(new Event("filled", { bubbles: true }));
}

function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  if (target.matches("details")) {
    target.hidden = false;
    target.open = true;
    fill(target);
    target.querySelector("summary").focus({ preventScroll: true });
  }
  target.scrollIntoView();
}

// The address holds an element's id, or else the filters and `at`, an id.
function addressed() {
  const hash = location.hash.slice(1);
  return new URLSearchParams(hash.includes("=") ? hash : `at=${hash}`);
}

async function copy(button) {
  const code = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(code);
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it now";
  }
}

document.addEventListener("toggle", (event) => event.target.open && fill(event.target), true);
document.addEventListener("click", (event) => event.target.matches(".copy") && copy(event.target));
for (const name of ["hashchange", "DOMContentLoaded"]) {
  addEventListener(name, () => reveal(addressed().get("at")));
}
