// Links and history. Each entry keeps its view, and a cell that is opened has an entry of its own.

const SAVE_AFTER = 300; // milliseconds. Browsers limit how often an entry may be replaced
const articles = [...document.querySelectorAll("article")];
let saving = null;
let dialogEntry = null; // while the dialog shows: "pushed" if a click here made its entry, otherwise "linked"
let leavingDialog = false;

function save() {
  clearTimeout(saving);
  history.replaceState({ view: currentView(), dialogEntry }, "");
}

function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(save, SAVE_AFTER);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// The part that a link names, however often a chat or a tracker has percent-encoded it.
function named(name, parts, nameOfPart) {
  const exact = parts.find((part) => nameOfPart(part) === name);
  return exact ?? parts.find((part) => decoded(nameOfPart(part)) === decoded(decoded(name)));
}

// A link's `mark` in the matrix, or its `section` of the page, or else the `problem` and the `row` if there is one.
function resolve(hash) {
  const name = hash.slice(1);
  if (!name) return {};
  const section = document.getElementById(name) ?? named(name, [...document.querySelectorAll("main [id]")], (part) => part.id);
  if (section) return { section };
  const [, repro, release] = name.match(/^(.*)@(.*)$/) ?? name.match(/^(.*)%(?:25)?40(.*)$/) ?? [name, name];
  const row = rows[named(repro, articles, (article) => article.id)?.dataset.row];
  if (!row) return { problem: `This report has no row named ${decoded(repro)}.` };
  const mark = named(name, [...row.querySelectorAll("a.mark")], (link) => link.hash.slice(1));
  if (mark) return { row, mark };
  const [before, after] = decoded(release).split("~");
  const missing = after ? `transition from ${before} to ${after}` : `result on ${data.subject} ${before}`;
  return { row, problem: `This report has no ${missing} for ${nameOf(row)}.` };
}

function goTo({ section, row, mark }) {
  if (section) {
    unhide(section);
    const fold = section.closest("details");
    fold?.setAttribute("open", "");
    (fold ?? section).scrollIntoView();
  } else if (row) {
    unhide(row);
    focusInMatrix(mark ?? row.querySelector("th a"));
    tabStop.scrollIntoView({ block: "center", inline: "nearest" });
  }
}

function openDialog({ mark, problem }, entry) {
  if (mark) openCell(mark);
  else if (problem) showDialog("Not in this report", [element("p", problem)]);
  dialogEntry = dialog.open ? entry : null;
}

// Shows the current entry: as it was left, or else what its link names.
function arrive() {
  const { state } = history;
  const target = resolve(location.hash);
  dialog.close();
  if (state) restorePlace(state.view);
  else goTo(target);
  openDialog(target, state?.dialogEntry ?? "linked");
  saveSoon();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const target = link.getAttribute("href").startsWith("#") ? resolve(link.hash) : {};
  if (link.closest(".repro")) focusInMatrix(link);
  save();
  if (!target.mark) return;
  event.preventDefault();
  history.pushState(null, "", link.hash);
  openDialog(target, "pushed");
  save();
});

dialog.addEventListener("close", () => {
  if (dialog.open || !dialogEntry) return; // `arrive` closed it
  leavingDialog = dialogEntry === "pushed";
  if (leavingDialog) history.back();
  else history.replaceState(null, "", location.href.split("#")[0]);
  dialogEntry = null;
  saveSoon();
});

addEventListener("popstate", () => {
  if (!leavingDialog) arrive(); // otherwise the page behind the dialog is as it should be
  leavingDialog = false;
});
for (const type of ["scroll", "input", "toggle", "click"]) addEventListener(type, saveSoon, { capture: true });
addEventListener("beforeunload", save);
