// Every page works without this script. It shows times in the reader's zone,
// keeps typed reasons, and keeps the inbox current.

const two = (n) => String(n).padStart(2, "0");
const day = (t) => `${t.getFullYear()}-${two(t.getMonth() + 1)}-${two(t.getDate())}`;
const minute = (t) => `${two(t.getHours())}:${two(t.getMinutes())}`;
const zones = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const t = new Date(time.dateTime);
    const zone = zones.formatToParts(t).find((part) => part.type === "timeZoneName").value;
    time.textContent = `${day(t)} ${minute(t)}:${two(t.getSeconds())} ${zone}`;
  }
}
showLocalTimes(document);

// A filter is typed in the reader's zone, and sent in UTC.
for (const input of document.querySelectorAll("input[type=datetime-local]")) {
  const t = new Date(`${input.defaultValue}Z`);
  if (input.defaultValue) input.value = `${day(t)}T${minute(t)}`;
  input.labels[0].querySelector(".zone").textContent = "your time";
  input.form.addEventListener("formdata", ({ formData }) => {
    if (input.value) formData.set(input.name, new Date(input.value).toISOString().slice(0, 16));
  });
}

// A reason that is being typed lasts as long as the tab, whatever else is decided meanwhile.
function restoreDrafts(root) {
  for (const input of root.querySelectorAll("input[data-draft]")) {
    input.value ||= sessionStorage.getItem(input.dataset.draft) ?? "";
    if (input.value) input.closest("details")?.setAttribute("open", "");
  }
}
try {
  restoreDrafts(document);
  document.addEventListener("input", ({ target }) => target.dataset.draft && sessionStorage.setItem(target.dataset.draft, target.value));
  document.addEventListener("submit", ({ target }) => {
    for (const input of target.querySelectorAll("input[data-draft]")) sessionStorage.removeItem(input.dataset.draft);
  });
} catch {
  // The browser's settings forbid storage, so drafts are not kept.
}

// A page that comes back from the browser's memory may no longer be true.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const inbox = document.getElementById("inbox");

const isInUse = (row) => row.contains(document.activeElement) || row.querySelector("input[name=reason]")?.value;

function update(part, fresh) {
  if (!part.contains(document.activeElement) && !part.isEqualNode(fresh)) part.replaceChildren(...fresh.childNodes);
}

// refresh never replaces or removes a row that is being used.
async function refresh() {
  const address = new URL(location.href);
  address.searchParams.set("since", inbox.dataset.since);
  const response = await fetch(address, { signal: AbortSignal.timeout(20000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showLocalTimes(page);
  const rows = [...page.getElementById("inbox").children];
  const fresh = new Map(rows.map((row) => [row.id, row]));
  for (const row of [...inbox.children]) {
    const now = fresh.get(row.id);
    if (now?.className === row.className) {
      const parts = now.querySelectorAll("[data-fresh]");
      row.querySelectorAll("[data-fresh]").forEach((part, i) => update(part, parts[i]));
    } else if (isInUse(row)) {
      row.querySelector(".side")?.replaceChildren("No longer waiting");
    } else {
      row.remove();
    }
  }
  for (const row of rows.filter((row) => !document.getElementById(row.id))) {
    inbox.insertBefore(row, [...inbox.children].find((other) => other.id > row.id) ?? null);
  }
  for (const id of ["count", "pauses", "pager", "live"]) update(document.getElementById(id), page.getElementById(id));
}

async function keepCurrent() {
  if (!document.hidden) {
    await refresh().catch(() => document.getElementById("live").replaceChildren("This list could not be refreshed, and may be out of date."));
  }
  setTimeout(keepCurrent, 3000);
}
if (inbox) setTimeout(keepCurrent, 3000);
