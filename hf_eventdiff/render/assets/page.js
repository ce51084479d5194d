// Acts on these attributes, within each <section>:
//   data-link, data-source, data-target, data-weight, data-undirected   an arrow or a button that stands for a link
//   data-nodes      a box or a piece of text, with the numbers of the nodes that it stands for
//   data-mentions   the numbers of the mentions that a piece of text is part of, or that a link rests on
//   data-sentence   a piece of a sentence
//   data-about      on a schema's page, the panel for "link 3" or "node 3", or "nothing" while nothing is chosen
"use strict";

const slider = document.querySelector(".threshold input");
const all = (root, selector) => [...root.querySelectorAll(selector)];
const nodesOf = (element) => element.dataset.nodes.split(" ");
const mentionsOf = (element) => element.dataset.mentions?.split(" ") ?? [];
// A weight counts as it is shown, to two places. Without one it compares as NaN, and always stays.
const isBelowSlider = (element) => Number(Number(element.dataset.weight).toFixed(2)) < slider.valueAsNumber - 1e-9;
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
    const chosenNodes = chosen?.dataset.nodes ? nodesOf(chosen) : [];
    for (const key of chosenNodes) roles.set(key, "related");
    // In the text, a link lights only the mentions that it rests on, and a node lights all of its own.
    const cited = new Set([...lit].flatMap(mentionsOf));
    const sentences = new Set();
    for (const node of nodes) {
      const mentions = mentionsOf(node);
      const isShown = (key, position) => !mentions.length || cited.has(mentions[position]) || chosenNodes.includes(key);
      const own = nodesOf(node).filter(isShown).map((key) => roles.get(key));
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
  section.addEventListener("click", (event) => event.target.closest(".sources, .zoom") || toggle(chosenBy(event)));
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

// A wide picture shrinks to fit its pane. Where that makes the labels small, it can be scrolled at full size.
function offerFullSize(picture) {
  const svg = picture.querySelector("svg");
  const observer = new ResizeObserver(() => {
    if (!svg.clientWidth || svg.clientWidth > 0.7 * svg.width.baseVal.value) return;
    observer.disconnect();
    const label = Object.assign(document.createElement("label"), { className: "zoom" });
    const box = Object.assign(document.createElement("input"), { type: "checkbox" });
    box.addEventListener("change", () => picture.classList.toggle("full-size", box.checked));
    label.append(box, " Full size");
    picture.before(label);
  });
  observer.observe(picture);
}

function activateIndex(index, search, sections) {
  const entries = all(index, "a");
  const searched = (section) => all(section, "h2 bdi, .text, .node title").map((part) => part.textContent);
  const texts = sections.map((section) => searched(section).join(" ").toLowerCase());
  search.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    sections.forEach((section, position) => {
      section.hidden = entries[position].hidden = !words.every((word) => texts[position].includes(word));
    });
    const found = sections.filter((section) => !section.hidden).length;
    index.querySelector(".found").textContent = words.length ? `${found.toLocaleString("en")} of ` : "";
  });
  entries.forEach((entry, position) => entry.addEventListener("click", (event) => {
    // In a notebook's frame, following the link would load the notebook itself.
    event.preventDefault();
    index.open = false;
    const header = document.querySelector("header").offsetHeight;
    sections[position].tabIndex = -1;
    sections[position].focus({ preventScroll: true });
    window.scrollBy(0, sections[position].getBoundingClientRect().top - header - 8);
  }));
  document.addEventListener("click", (event) => index.contains(event.target) || (index.open = false));
  document.addEventListener("keydown", (event) => event.key === "Escape" && (index.open = false));
}

const sections = all(document, "section");
const index = document.querySelector(".index");
sections.forEach(activate);
all(document, ".picture").forEach(offerFullSize);
if (index) activateIndex(index, document.querySelector(".search"), sections);
slider?.addEventListener("input", () => {
  document.querySelector(".threshold output").textContent = slider.valueAsNumber.toFixed(2);
});
