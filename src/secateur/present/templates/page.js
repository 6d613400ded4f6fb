// Every state is already in the page. This only shows the parts whose data-at lists the slider's stop.
"use strict";
const slider = document.getElementById("slider");
const sizes = document.querySelectorAll("#showing b");
const pathRows = document.querySelectorAll("#path .pair tbody tr");
const parts = Array.from(document.querySelectorAll("[data-at]"), (element) => ({
  element,
  runs: element.dataset.at.split(" ").filter(Boolean).map((run) => run.split("-").map(Number)),
}));

// The style sheet scales the drawing by its natural width, which is measured here at full size.
function fitDrawing() {
  const tree = document.querySelector(".sc-tree");
  tree.style.zoom = 1;
  document.body.style.setProperty("--wide", 1.03 * tree.offsetWidth);
  document.body.style.setProperty("--room", tree.parentElement.clientWidth);
  tree.style.zoom = "";
}

function show() {
  const stop = slider.valueAsNumber;
  for (const { element, runs } of parts) {
    element.toggleAttribute("hidden", !runs.some(([first, last = first]) => first <= stop && stop <= last));
  }
  pathRows.forEach((row, place) => row.setAttribute("aria-current", place === stop));
  document.body.style.setProperty("--stretch", sizes[stop].dataset.stretch);
  fitDrawing();
  const badge = document.querySelector("#showing .badge:not([hidden])");
  slider.setAttribute("aria-valuetext", `${sizes[stop].textContent}, ${badge.textContent}`);
}

slider.addEventListener("input", show);
window.addEventListener("resize", fitDrawing);
document.getElementById("back").addEventListener("click", () => {
  slider.value = slider.defaultValue;
  show();
});
document.getElementById("moving").hidden = sizes.length < 2;
show();
