// Answering another question loads the page afresh, so an edit in progress is kept for as long as the tab is open.
"use strict";

for (const box of document.querySelectorAll(".edit textarea")) {
  const name = `edit ${box.closest("article").dataset.id} ${box.closest(".draft") ? "draft" : "own"}`;
  const typed = sessionStorage.getItem(name);
  if (typed !== null && typed !== box.value) {
    box.value = typed;
    box.closest(".edit").open = true;
  }
  box.addEventListener("input", () => sessionStorage.setItem(name, box.value));
  // Any answer to its own question ends it. Words that are refused come back with the page.
  box.closest("article").addEventListener("submit", () => sessionStorage.removeItem(name));
}
