
// A long table gets a box that keeps the rows with all of its words.
const filterFromRows = 8;

for (const table of document.querySelectorAll("table.rows")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length < filterFromRows) continue;
  const box = Object.assign(document.createElement("input"), {type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows"});
  const count = document.createElement("output");
  table.parentNode.before(box, count);
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
    count.value = box.value ? `${rows.filter(row => !row.hidden).length} of ${rows.length}` : "";
  });
}
