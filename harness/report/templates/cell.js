// The dialog, which shows a cell, or says why a link leads nowhere.

const dialog = byId("cell");

function showDialog(title, parts) {
  byId("cell-title").textContent = title;
  byId("cell-body").replaceChildren(...parts);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function openCell(mark) {
  const row = mark.closest("tr");
  const column = mark.parentElement.cellIndex - 1;
  const build = data.builds[column];
  const indexes = data.cells[row.dataset.row][column];
  const parts = [];
  const addFact = ([label, text]) => {
    if (!text) return;
    if (parts.at(-1)?.tagName !== "DL") parts.push(element("dl"));
    parts.at(-1).append(element("dt", label), element("dd", text));
  };
  for (const edge of mark.parentElement.querySelectorAll(".edge")) {
    parts.push(Object.assign(element("a", `${edge.title}: compare the two outputs`), { href: edge.hash }));
  }
  data.fields.forEach(([label, form], field) => {
    const text = data.texts[indexes[field]].replaceAll("\0", () => build);
    if (form === "line") addFact([label, text]);
    else if (text) parts.push(element("h3", label), form === "command" ? copyable(text) : element("pre", text));
  });
  data.settings[indexes.at(-1)].forEach(addFact);
  showDialog(`${nameOf(row)} on ${data.subject} ${build}`, parts);
}

dialog.addEventListener("click", ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const outside = clientX < left || clientX > right || clientY < top || clientY > bottom;
  if (target === dialog && outside) dialog.close();
});
