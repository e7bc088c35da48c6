
// Zooms the charts of a session together. Places are shares of the whole axis.
const maxZoom = 128;
const zooms = new Map();

function svgElement(name, attributes, text = "") {
  const element = document.createElementNS(document.querySelector("svg").namespaceURI, name);
  for (const key in attributes) element.setAttribute(key, attributes[key]);
  element.textContent = text;
  return element;
}

class Zoom {
  constructor(charts) {
    this.charts = charts;
    [this.low, this.high, this.lobby] = charts.dataset.scale.split(" ").map(Number);
    this.left = 0;
    this.width = 1;
    charts.querySelector(".zoom").hidden = false;
    charts.addEventListener("click", event => this.press(event.target.dataset.key));
    charts.addEventListener("keydown", event => {
      if (!event.ctrlKey && !event.metaKey && this.press(event.key)) event.preventDefault();
    });
    charts.addEventListener("mousedown", event => this.drag(event));
  }

  // press keeps the focused or highlighted mark where it is, if that is in sight.
  press(key) {
    const mark = this.charts.querySelector(".stage :focus") ?? this.charts.querySelector(".pin:target .halo");
    const pivot = mark && this.sees(this.placeOf(mark)) ? this.placeOf(mark) : this.left + this.width / 2;
    const scale = factor => {
      const width = Math.min(Math.max(this.width * factor, 1 / maxZoom), 1);
      this.show(pivot - (pivot - this.left) * width / this.width, width);
    };
    switch (key) {
      case "+": case "=": scale(1 / 2); break;
      case "-": scale(2); break;
      case "[": this.show(this.left - this.width / 2, this.width); break;
      case "]": this.show(this.left + this.width / 2, this.width); break;
      case "0": this.show(0, 1); break;
      default: return false;
    }
    showFocusedDetail();
    return true;
  }

  drag(down) {
    const stage = down.target.closest(".window")?.querySelector(".stage");
    if (!stage || down.button !== 0 || down.target.closest("p")) return;
    const brush = document.body.appendChild(document.createElement("div"));
    brush.id = "brush";
    const stretch = event => [Math.min(down.clientX, event.clientX), Math.abs(event.clientX - down.clientX)];
    const move = event => { [brush.style.left, brush.style.width] = stretch(event).map(pixels => pixels + "px"); };
    document.addEventListener("mousemove", move);
    document.addEventListener("mouseup", up => {
      document.removeEventListener("mousemove", move);
      brush.remove();
      const [x, width] = stretch(up), box = stage.getBoundingClientRect(), leastDrag = 8;
      if (width >= leastDrag) this.show((x - box.x) / box.width, width / box.width);
    }, {once: true});
  }

  placeOf(mark) {
    const box = mark.getBoundingClientRect(), whole = mark.closest(".stage").getBoundingClientRect();
    return (box.x + box.width / 2 - whole.x) / whole.width;
  }

  sees(place) { return place >= this.left && place <= this.left + this.width; }

  reveal(mark) {
    const place = this.placeOf(mark);
    if (!this.sees(place)) this.show(place - this.width / 2, this.width);
  }

  show(left, width) {
    this.width = Math.min(Math.max(width, 1 / maxZoom), 1);
    this.left = Math.min(Math.max(left, 0), 1 - this.width);
    this.charts.classList.toggle("zoomed", this.width < 1);
    this.charts.style.setProperty("--zoom", 1 / this.width);
    this.charts.style.setProperty("--left", this.left);
    this.charts.querySelector("output").value = this.width < 1 ? `${+(1 / this.width).toFixed(1)}×` : "";
    // The window's edge would cut a label in half.
    const ticks = this.ticks(), edge = this.width < 1 ? this.width / 40 : 0;
    const labelled = ticks.filter(({place}) => this.sees(place - edge) && this.sees(place + edge));
    for (const grid of this.charts.querySelectorAll(".times")) {
      grid.replaceChildren(...ticks.map(({x}) => svgElement("line", {x1: x, x2: x, y2: "100%"})));
    }
    for (const axis of this.charts.querySelectorAll(".ticks")) {
      axis.replaceChildren(...labelled.map(({x, label, rank}) => svgElement("text", {x, y: 14, class: rank}, label)));
    }
  }

  // ticks are the round times in sight. The squeezed lobby has none.
  ticks() {
    const perPlace = (this.high - this.low) / (1 - this.lobby);
    const timeAt = place => this.low + (place - this.lobby) * perPlace;
    const least = this.width * perPlace / 8, power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map(factor => factor * power).find(size => size >= least);
    const decimals = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)), ticks = [];
    for (let i = Math.ceil(timeAt(Math.max(this.left, this.lobby)) / step); i * step <= timeAt(this.left + this.width); i++) {
      const place = this.lobby + (i * step - this.low) / perPlace;
      ticks.push({place, x: 100 * place + "%", label: (i * step).toFixed(decimals), rank: i % 2 ? "minor" : "major"});
    }
    return ticks;
  }
}

function reveal(mark) { zooms.get(mark?.closest(".charts"))?.reveal(mark); }

for (const charts of document.querySelectorAll(".charts")) zooms.set(charts, new Zoom(charts));
addEventListener("hashchange", () => reveal(document.querySelector(".pin:target .halo")));
