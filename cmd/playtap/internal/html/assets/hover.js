// Shows titles at once, and on a touch screen. Without this the browser shows them.
const tip = document.body.appendChild(document.createElement("div"));
tip.id = "tip";
tip.hidden = true;

// detail takes over the nearest title, so that the browser does not show it too.
function detail(node) {
  for (; node && node.closest("figure"); node = node.parentElement) {
    const title = node.querySelector(":scope > title");
    const text = title ? title.textContent : node.getAttribute("title");
    if (text) {
      node.dataset.tip = text;
      title ? title.remove() : node.removeAttribute("title");
    }
    if (node.dataset.tip) return node.dataset.tip;
  }
  return "";
}

function showDetail(node, x, y) {
  tip.textContent = detail(node);
  tip.hidden = !tip.textContent;
  if (tip.hidden) return;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = y - tip.offsetHeight - 14;
  tip.style.left = Math.max(8, Math.min(x + 12, room)) + "px";
  tip.style.top = (above > 0 ? above : y + 20) + "px";
}

function showFocusedDetail() {
  const node = document.activeElement, box = node.getBoundingClientRect();
  tip.hidden = true;
  if (node.matches("svg :focus-visible") && box.bottom > 0 && box.top < innerHeight) showDetail(node, box.x, box.y);
}

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, event => showDetail(event.target, event.clientX, event.clientY));
}
document.addEventListener("scroll", showFocusedDetail, true);
