// Shortcuts. Each presses a control that is on the page, and that works without this file.
"use strict";

const cards = [...document.querySelectorAll("article")];
const current = () => document.activeElement.closest("article");
const STEPS = { n: 1, p: -1 };
let sent = false;
let typing = false; // until Escape or a click: Tab leaves a text box, and the next letters were still meant for it

const firstInView = () => cards.find((each) => each.getBoundingClientRect().top >= 0);

function move(step) {
  const here = current();
  const card = here ? cards[cards.indexOf(here) + step] : firstInView();
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
  return Boolean(card);
}

function turnPage(step) {
  document.querySelector(`a[rel=${step > 0 ? "next" : "prev"}]`)?.click();
}

// Shift, and not a capital letter, means the whole group: Caps Lock must not widen an answer.
function press(event) {
  const card = current() ?? (event.shiftKey ? firstInView() : null);
  if (card?.querySelector(".edit[open]") && !["e", "c", "m"].includes(event.key.toLowerCase())) return; // it would lose the edit
  const group = event.shiftKey && card?.closest("section")?.querySelector(".for-all");
  const key = group ? event.key.toUpperCase() : event.key.toLowerCase();
  const control = [...((group || card)?.querySelectorAll("[data-key]") ?? [])].find((each) => each.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  control.click();
}

function whileTyping(event) {
  const editor = event.target.closest(".edit");
  if (editor && event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.querySelector("form").requestSubmit();
  if (editor && event.key === "Escape") {
    editor.closest("article").focus();
    editor.open = false;
  }
}

document.addEventListener("keydown", (event) => {
  const isInForm = event.target.closest("textarea, .edit[open], .replace[open]");
  typing = event.key !== "Escape" && (typing || Boolean(isInForm));
  if (typing || isInForm) return whileTyping(event);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = STEPS[event.key.toLowerCase()];
  if (step) {
    if (!move(step) && !event.repeat) turnPage(step);
  } else if (!event.repeat) {
    press(event); // a key that is held down must not answer one question after another
  }
});

document.addEventListener("pointerdown", () => {
  typing = false;
});

for (const summary of document.querySelectorAll(".edit > summary")) {
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    const editor = summary.parentElement;
    editor.open = !editor.open;
    const box = editor.querySelector("textarea");
    if (editor.open) box.focus();
    box.setSelectionRange(box.value.length, box.value.length);
  });
}

// A second press, while the first is on its way, would only be told that the question has its answer.
document.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
  document.body.setAttribute("aria-busy", "true");
});

window.addEventListener("pageshow", () => {
  sent = false;
  document.body.removeAttribute("aria-busy");
});
