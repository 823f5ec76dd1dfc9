// Which release can I use?

const MOST_NAMES = 12;

// The twin of `specifiers` in usable.py, which answers where there is no JavaScript.
function specifiers(passing) {
  const isGood = (version) => passing.every((good) => Object.hasOwn(good, version));
  const behaveAlike = (one, other) => passing.every((good) => good[one] === good[other]);
  const groups = [];
  for (const stretch of data.releases) {
    let previous = -Infinity;
    stretch.forEach((version, index) => {
      if (!isGood(version)) return;
      if (index - previous > data.widestGap + 1 || !behaveAlike(stretch[previous], version)) groups.unshift([version]);
      else groups[0].push(...stretch.slice(previous + 1, index + 1));
      previous = index;
    });
  }
  return groups.map((group) => {
    if (group.length === 1) return `${data.subject}==${group[0]}`;
    const excluded = group.filter((version) => !isGood(version)).map((version) => `,!=${version}`);
    return `${data.subject}>=${group[0]},<=${group.at(-1)}${excluded.join("")}`;
  });
}

function listed(names) {
  const more = names.length - MOST_NAMES;
  return new Intl.ListFormat("en-GB").format(more > 1 ? [...names.slice(0, MOST_NAMES), `${more} more rows`] : names);
}

function showUsable() {
  const chosen = rows.filter((_, index) => choices[index].checked);
  const found = chosen.length ? specifiers(chosen.map((row) => data.passing[row.dataset.row])) : [];
  const names = listed(chosen.map(nameOf));
  let words = `No release was seen to pass ${names}.`;
  if (found.length) words = `Each release admitted here was run, and passed ${names}.`;
  byId("verdict").textContent = chosen.length ? words : "Tick the rows of the matrix that matter to you.";
  const pins = found.map((specifier) => copyable(`pip install "${specifier}"`));
  if (pins.length > 1) pins.splice(1, 0, element("p", "Older:"));
  byId("specifiers").replaceChildren(...pins);
  byId("simulated").hidden = !chosen.some((row) => row.querySelector(".tag"));
}

matrix.addEventListener("change", showUsable);
byId("choose").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  rows.forEach((row, index) => (choices[index].checked = target.value === "shown" && !row.hidden));
  showUsable();
});
