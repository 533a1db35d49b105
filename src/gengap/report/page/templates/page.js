const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// The address holds the chosen task and the place on the page: #task=walker-walk&at=evidence.
const selector = document.querySelector("#task");
const wanted = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

function address(task, at) {
  return "#" + new URLSearchParams(Object.entries({ task, at }).filter(([, value]) => value));
}

function showTask(name) {
  const tasks = [...selector.options].slice(1).map((option) => option.value);
  const number = tasks.indexOf(name);
  const alone = number >= 0 && tasks.length > 1;
  const complaint = document.querySelector("#no-task");
  complaint.hidden = !name || number >= 0;
  complaint.textContent = `This report has no task named “${name}”, so it shows ${tasks.length > 1 ? "all tasks" : tasks[0]}.`;
  selector.value = tasks[number] ?? "";
  if (alone !== document.body.classList.contains("alone")) {
    for (const each of all("details.by-task")) each.open = alone || "open" in each.dataset;
    document.body.classList.toggle("alone", alone);
  }
  // data-task lists the numbers of the tasks that an element is about.
  for (const element of all("[data-task]")) {
    element.hidden = alone && !element.dataset.task.split(" ").includes(String(number));
  }
  for (const group of all("[data-group]")) group.hidden = !group.querySelector("[data-task]:not([hidden])");
  for (const figure of all("figure[data-group]")) {
    figure.style.setProperty("--panels", all(".panels > :not([hidden])", figure).length);
  }
  for (const link of all("a[data-at]")) link.hash = address(selector.value, link.dataset.at);
  for (const link of all("a[data-choose]")) link.hash = address(link.dataset.choose);
  dispatchEvent(new Event("taskchange"));
}

// Each entry of the history remembers how far the reader had scrolled.
const remember = () => history.replaceState({ scrollY }, "");

function followAddress() {
  showTask(wanted("task"));
  hideTip();
  const place = document.getElementById(wanted("at") ?? location.hash.slice(1));
  if (place?.localName === "details") place.open = true;
  if (place && !history.state && document.querySelector("#no-task").hidden) place.scrollIntoView();
  else scrollTo(0, history.state?.scrollY ?? 0);
}

function go(hash) {
  remember();
  history.pushState(null, "", hash);
  followAddress();
}

let resting;
history.scrollRestoration = "manual";
addEventListener("scroll", () => { clearTimeout(resting); resting = setTimeout(remember, 150); });
addEventListener("popstate", followAddress);
selector.onchange = () => go(address(selector.value));
for (const link of all("a[data-at], a[data-choose]")) {
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.hash || "#");
  };
}

// Sorting.
const alphabet = new Intl.Collator("en", { numeric: true });

function sortBy(header) {
  const descending = header.ariaSort === "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = descending ? "descending" : "ascending";
  const compare = (a, b) => a.dataset.order - b.dataset.order || alphabet.compare(a.textContent, b.textContent);
  const body = header.closest("table").tBodies[0];
  const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
  // Blank cells go last either way.
  cells.sort((a, b) => !a.textContent - !b.textContent || (descending ? -1 : 1) * compare(a, b));
  body.append(...cells.map((cell) => cell.parentElement));
}

for (const header of all("th")) {
  header.onclick = () => sortBy(header);
  header.onkeydown = (event) => event.key === "Enter" && sortBy(header);
}

// On a phone each row is a card, whose cells carry their headings.
for (const table of all("table")) {
  all("th", table).forEach((header, i) => {
    for (const row of table.tBodies[0].rows) row.cells[i].dataset.heading = header.textContent;
  });
}

// The values behind a panel: the nearest to the pointer, or one by one with the arrow keys.
const tip = document.querySelector("#tip");
const ring = document.querySelector("#ring");

function hideTip() {
  tip.hidden = ring.hidden = true;
}

function showTip(svg, tips, [x, y]) {
  const point = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM());
  // Marks often lie on top of each other: name them all.
  const here = tips.filter((each) => Math.hypot(each[0] - x, each[1] - y) < 1.5);
  tip.textContent = here.slice(0, 8).map((each) => each[2]).join("\n");
  tip.hidden = ring.hidden = false;
  tip.style.left = 0;
  const left = Math.min(point.x - tip.offsetWidth / 2, document.documentElement.clientWidth - tip.offsetWidth - 4);
  tip.style.left = `${scrollX + Math.max(4, left)}px`;
  tip.style.top = `${scrollY + point.y + 14}px`;
  ring.style.left = `${scrollX + point.x}px`;
  ring.style.top = `${scrollY + point.y}px`;
}

for (const svg of all("svg[data-tips]")) {
  const tips = JSON.parse(svg.dataset.tips);
  if (!tips.length) continue;
  let current = -1;
  svg.onpointermove = svg.onpointerdown = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distances = tips.map((each) => Math.hypot(each[0] - x, each[1] - y));
    current = distances.indexOf(Math.min(...distances));
    showTip(svg, tips, tips[current]);
  };
  svg.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    current = (current + step + tips.length) % tips.length;
    showTip(svg, tips, tips[current]);
  };
  svg.onpointerleave = (event) => event.pointerType === "mouse" && hideTip();
  svg.onblur = hideTip;
}

// A link points to a file beside the page. Where the page holds a copy, it works without that file.
for (const link of all("a[download]")) {
  const copy = document.getElementById(link.getAttribute("href"));
  if (!copy) continue;
  link.onclick = (event) => {
    event.preventDefault();
    const bytes = Uint8Array.from(atob(copy.textContent), (character) => character.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
  };
}

// Paper cannot be unfolded. What is lengthy is printed only if it is open.
addEventListener("beforeprint", () => {
  const folded = all("details:not([open], .lengthy)");
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach((each) => { each.open = false; }), { once: true });
});

followAddress();
