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

function show(event) {
  tip.textContent = detail(event.target);
  tip.hidden = !tip.textContent;
  if (tip.hidden) return;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = event.clientY - tip.offsetHeight - 14;
  tip.style.left = Math.max(8, Math.min(event.clientX + 12, room)) + "px";
  tip.style.top = (above > 0 ? above : event.clientY + 20) + "px";
}

document.addEventListener("pointermove", show);
document.addEventListener("pointerdown", show);
document.addEventListener("scroll", () => { tip.hidden = true; }, true);
