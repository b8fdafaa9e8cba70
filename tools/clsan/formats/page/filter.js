// Filters and regroups the findings. The page reads well without this.
"use strict";

const form = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")];
const searchable = ".title, .side h3, .stack li, .facts dd:not(.background)";
const searchTexts = new Map(
  findings.map((finding) => [
    finding,
    [...finding.querySelectorAll(searchable)].map((part) => part.textContent).join(" ").toLowerCase(),
  ]),
);

function filter() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/);
  const severities = new FormData(form).getAll("severity");
  const onlyNew = form.elements["only-new"]?.checked;
  for (const finding of findings) {
    finding.hidden =
      !severities.includes(finding.dataset.severity) ||
      (onlyNew && finding.classList.contains("known")) ||
      !words.every((word) => searchTexts.get(finding).includes(word));
  }
  for (const section of document.querySelectorAll("#findings > section")) {
    const count = section.querySelectorAll(".finding:not([hidden])").length;
    section.hidden = count === 0;
    section.querySelector("h2 span").textContent = count;
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").textContent =
    shown < findings.length ? `Showing ${shown} of ${findings.length}` : "";
}

function newSection(name) {
  const count = Object.assign(document.createElement("span"), { className: "quiet" });
  const section = document.createElement("section");
  section.appendChild(document.createElement("h2")).append(`${name} `, count);
  return section;
}

function regroup() {
  const sections = new Map();
  for (const finding of findings) {
    const name = finding.dataset[form.elements["group-by"].value] || "unknown";
    if (!sections.has(name)) sections.set(name, newSection(name));
    sections.get(name).append(finding);
  }
  document.getElementById("findings").replaceChildren(...sections.values());
  filter();
}

function toggleAll({ target }) {
  const open = target.textContent === "Expand all";
  for (const finding of findings) finding.open = open;
  target.textContent = open ? "Collapse all" : "Expand all";
}

if (form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => (target.id === "group-by" ? regroup() : filter()));
  form.elements.expand.addEventListener("click", toggleAll);
  regroup();
}
