// The page is whole without this: it adds tabs, hover values and the current section.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// One choice of clustering holds for every section.
function choose(rank) {
  for (const group of all(".tabbed")) {
    if (!group.querySelector(`.panel[data-rank="${rank}"]`)) continue;
    for (const panel of all(".panel", group)) panel.classList.toggle("away", panel.dataset.rank !== rank);
    for (const tab of all(".tabs button", group)) tab.setAttribute("aria-pressed", tab.dataset.rank === rank);
  }
}
for (const group of all(".panels")) {
  const panels = all(".panel", group);
  if (panels.length < 2) continue;
  const tabs = document.createElement("div");
  tabs.className = "tabs";
  for (const panel of panels) {
    const tab = tabs.appendChild(document.createElement("button"));
    tab.append(panel.querySelector(".who").cloneNode(true));
    tab.dataset.rank = panel.dataset.rank;
    tab.setAttribute("aria-pressed", panel === panels[0]);
    panel.classList.toggle("away", panel !== panels[0]);
    tab.addEventListener("click", () => {
      // Panels above change height too; keep this one still under the pointer.
      const top = tab.getBoundingClientRect().top;
      choose(tab.dataset.rank);
      scrollBy(0, tab.getBoundingClientRect().top - top);
    });
  }
  group.prepend(tabs);
  group.classList.add("tabbed");
}

const tip = document.body.appendChild(document.createElement("div"));
tip.id = "tip";
tip.hidden = true;
function hover(event) {
  const mark = event.target.closest?.("[data-tip]");
  tip.hidden = !mark;
  if (!mark) return;
  tip.textContent = mark.dataset.tip;
  const left = Math.min(event.clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 8);
  const below = event.clientY + 16;
  const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 8;
  tip.style.translate = `${Math.max(left, 0)}px ${top}px`;
}
addEventListener("pointermove", hover);
addEventListener("pointerdown", hover);

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (target?.tagName === "DETAILS") target.open = true;
}
addEventListener("click", (event) => reveal(event.target.closest?.("a")?.hash ?? ""));
reveal(location.hash);

function markCurrentSection() {
  const current = all("main > section").findLast((section) => section.getBoundingClientRect().top < innerHeight / 3);
  for (const link of all("nav a")) link.setAttribute("aria-current", link.hash === `#${current?.id ?? "verdict"}`);
}
addEventListener("scroll", markCurrentSection, { passive: true });
markCurrentSection();
