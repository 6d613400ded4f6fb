// Every state is already in the page. This only shows the parts whose data-at lists the slider's stop.
"use strict";
const slider = document.getElementById("slider");
const sizes = document.querySelectorAll("#showing b");
const pathTables = document.querySelectorAll("#path tbody");
const parts = Array.from(document.querySelectorAll("[data-at]"), (element) => ({
  element,
  runs: element.dataset.at.split(" ").filter(Boolean).map((run) => run.split("-").map(Number)),
}));

function show() {
  const stop = slider.valueAsNumber;
  for (const { element, runs } of parts) {
    element.toggleAttribute("hidden", !runs.some(([first, last = first]) => first <= stop && stop <= last));
  }
  const current = Number(sizes[stop].dataset.row);
  for (const table of pathTables) {
    Array.from(table.rows).forEach((row, place) => row.setAttribute("aria-current", place === current));
  }
  document.body.style.setProperty("--stretch", sizes[stop].dataset.stretch);
  const badge = document.querySelector("#showing .badge:not([hidden])");
  slider.setAttribute("aria-valuetext", `${sizes[stop].textContent}, ${badge.textContent}`);
}

slider.addEventListener("input", show);
document.getElementById("back").addEventListener("click", () => {
  slider.value = slider.defaultValue;
  show();
});
document.getElementById("moving").hidden = sizes.length < 2;
show();
