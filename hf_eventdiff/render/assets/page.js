// Acts on these attributes, within each <section>:
//   data-link, data-source, data-target, data-weight, data-undirected   an arrow or a button that stands for a link
//   data-nodes      a box or a piece of text, with the numbers of the nodes that it stands for
//   data-sentence   a piece of a sentence
//   data-about      on a schema's page, the panel for "link 3" or "node 3", or "nothing" while nothing is chosen
"use strict";

const slider = document.querySelector(".threshold input");
const all = (root, selector) => [...root.querySelectorAll(selector)];
const nodesOf = (element) => element.dataset.nodes.split(" ");
// Without a weight it compares as NaN, and always stays.
const isBelowSlider = (element) => Number(element.dataset.weight) < slider.valueAsNumber - 1e-9;
const isWeak = (link) => link.classList.contains("weak");

// scrollIntoView would also move the page, and with it the link under the pointer.
function reveal(pane, elements) {
  if (!pane || !elements.length) return;
  const frame = pane.getBoundingClientRect();
  const boxes = elements.map((element) => element.getBoundingClientRect());
  for (const [near, far, scroll] of [["top", "bottom", "scrollTop"], ["left", "right", "scrollLeft"]]) {
    const start = Math.min(...boxes.map((box) => box[near]));
    const end = Math.max(...boxes.map((box) => box[far]));
    if (start >= frame[near] && end <= frame[far]) continue;
    pane[scroll] += start - frame[near] - Math.max(24, (frame[far] - frame[near] - (end - start)) / 2);
  }
}

function activate(section) {
  const links = all(section, "[data-link]");
  const nodes = all(section, "[data-nodes]");
  const pieces = all(section, "[data-sentence]");
  const panels = all(section, "[data-about]");
  // A schema's events have a support and a panel of their own.
  const isSchema = panels.length > 0;
  const controls = all(section, isSchema ? "svg [data-nodes], svg [data-link]" : "svg [data-link]");
  const chosenBy = (event) => event.target.closest("[data-link], [data-nodes]");
  let pinned = null;
  let opened = "nothing";

  // A link stands for itself, and a node for all of its links that pass the threshold.
  function linksOf(chosen) {
    if (!chosen) return [];
    if ("link" in chosen.dataset) return links.filter((link) => link.dataset.link === chosen.dataset.link);
    const own = nodesOf(chosen);
    const touches = ({ source, target }) => own.includes(source) || own.includes(target);
    return links.filter((link) => !isWeak(link) && touches(link.dataset));
  }

  function light(chosen) {
    const lit = new Set(linksOf(chosen));
    const roles = new Map();
    for (const { dataset } of lit) {
      const directed = !("undirected" in dataset);
      roles.set(dataset.source, directed ? "cause" : "related");
      roles.set(dataset.target, directed ? "effect" : "related");
    }
    if (chosen?.dataset.nodes) for (const key of nodesOf(chosen)) roles.set(key, "related");
    const sentences = new Set();
    for (const node of nodes) {
      const own = nodesOf(node).map((key) => roles.get(key));
      for (const role of ["cause", "effect", "related"]) node.classList.toggle(role, own.includes(role));
      if (own.some(Boolean)) sentences.add(node.closest("[data-sentence]")?.dataset.sentence);
    }
    for (const piece of pieces) piece.classList.toggle("evidence", sentences.has(piece.dataset.sentence));
    for (const link of links) link.classList.toggle("lit", lit.has(link));
    section.classList.toggle("focused", lit.size > 0);
  }

  function show(chosen) {
    light(chosen ?? pinned);
    if (!chosen) return;
    const wanted = chosen.dataset.nodes ? ".related" : ".cause, .effect, .related";
    for (const pane of all(section, ".text, .picture")) {
      if (!pane.contains(chosen)) reveal(pane, all(pane, wanted));
    }
  }

  function pin(chosen) {
    pinned = chosen;
    for (const link of links) link.setAttribute("aria-pressed", link.dataset.link === pinned?.dataset.link);
    if (isSchema) openPanel();
    show(pinned);
  }

  function openPanel() {
    const { link, nodes: node } = pinned?.dataset ?? {};
    const about = link ? `link ${link}` : node ? `node ${node}` : "nothing";
    for (const box of nodes) box.setAttribute("aria-pressed", box === pinned);
    for (const panel of panels) panel.hidden = panel.dataset.about !== about;
    if (about !== opened) section.querySelector(".sources").scrollTop = 0;
    opened = about;
  }

  function toggle(chosen) {
    const again = chosen === pinned || (chosen?.dataset.link && chosen.dataset.link === pinned?.dataset.link);
    pin(again ? null : chosen);
  }

  function applyThreshold() {
    const hidden = new Set();
    const linked = new Set();
    for (const link of links) {
      link.classList.toggle("weak", isBelowSlider(link));
      if (isWeak(link)) hidden.add(link.dataset.link);
      else linked.add(link.dataset.source).add(link.dataset.target);
    }
    for (const node of nodes) {
      node.classList.toggle("unlinked", isSchema ? isBelowSlider(node) : !nodesOf(node).some((key) => linked.has(key)));
    }
    section.querySelector(".hidden-count").textContent = hidden.size ? ` (${hidden.size} hidden)` : "";
    if (pinned) pin(isWeak(pinned) ? null : pinned);
  }

  for (const control of controls) {
    control.setAttribute("tabindex", "0");
    control.setAttribute("role", "button");
  }
  section.addEventListener("pointerover", (event) => show(chosenBy(event)));
  section.addEventListener("pointerleave", () => show(null));
  section.addEventListener("focusin", (event) => show(chosenBy(event)));
  section.addEventListener("focusout", () => show(null));
  section.addEventListener("click", (event) => event.target.closest(".sources") || toggle(chosenBy(event)));
  section.addEventListener("keydown", (event) => {
    if (["Enter", " "].includes(event.key) && controls.includes(event.target)) {
      event.preventDefault();
      toggle(event.target);
    }
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && pinned && pin(null));
  if (slider) {
    slider.addEventListener("input", applyThreshold);
    applyThreshold();
  }
}

all(document, "section").forEach(activate);
slider?.addEventListener("input", () => {
  document.querySelector(".threshold output").textContent = slider.valueAsNumber.toFixed(2);
});
