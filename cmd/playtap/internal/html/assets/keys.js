
// Each chart is one stop for Tab, and arrow keys move between its marks: left and
// right in time, up and down between lanes.
const marksByLane = new Map();

for (const figure of document.querySelectorAll("figure")) {
  const lanes = [...figure.querySelectorAll(".stage")].map(stage => {
    const titled = [...stage.querySelectorAll(":is(rect, use) > title")].map(title => title.parentNode);
    // A lane's traffic would be 64 stops between its events.
    const events = titled.filter(mark => !mark.closest(".timeline .columns"));
    return (events.length ? events : titled).sort((a, b) => placeInLane(a) - placeInLane(b));
  }).filter(marks => marks.length);
  if (!lanes.length) continue;
  marksByLane.set(figure, lanes);
  lanes[0][0].tabIndex = 0;
}

function placeInLane(mark) { return parseFloat(mark.getAttribute("x")); }

function neighbour(lanes, mark, key) {
  const row = lanes.findIndex(marks => marks.includes(mark));
  if (row < 0) return;
  const marks = lanes[row], distance = other => Math.abs(placeInLane(other) - placeInLane(mark));
  const nearest = others => others?.reduce((a, b) => distance(b) < distance(a) ? b : a);
  switch (key) {
    case "ArrowLeft": return marks[marks.indexOf(mark) - 1];
    case "ArrowRight": return marks[marks.indexOf(mark) + 1];
    case "ArrowUp": return nearest(lanes[row - 1]);
    case "ArrowDown": return nearest(lanes[row + 1]);
    case "Home": return marks[0];
    case "End": return marks.at(-1);
  }
}

document.addEventListener("keydown", event => {
  const lanes = marksByLane.get(event.target.closest("figure"));
  const next = lanes && !event.altKey && neighbour(lanes, event.target, event.key);
  if (event.key === "Escape") tip.hidden = true;
  if (!next) return;
  event.preventDefault();
  next.tabIndex = 0;
  next.focus();
  event.target.removeAttribute("tabindex");
});

document.addEventListener("focusin", ({target}) => {
  if (target.matches(".stage :focus-visible")) {
    reveal(target);
    target.setAttribute("aria-label", detail(target));
  }
  showFocusedDetail();
});
