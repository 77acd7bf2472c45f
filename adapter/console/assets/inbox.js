// Keeps the inbox current. A row that is being used is never replaced or removed.
const inbox = document.getElementById("inbox");
const live = document.getElementById("live");

const isInUse = (row) => row.contains(document.activeElement) || row.querySelector("input[name=reason]")?.value;

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = new Map([...page.getElementById("inbox").children].map((row) => [row.id, row]));
  for (const row of [...inbox.children]) {
    const now = fresh.get(row.id);
    fresh.delete(row.id);
    if (!now && isInUse(row)) {
      row.querySelector(".side").textContent = "No longer waiting";
    } else if (!now) {
      row.remove();
    } else {
      const parts = now.querySelectorAll("[data-fresh]");
      row.querySelectorAll("[data-fresh]").forEach((part, i) => {
        if (!part.contains(document.activeElement) && !part.isEqualNode(parts[i])) part.replaceWith(parts[i]);
      });
    }
  }
  inbox.append(...fresh.values());
  const pager = document.getElementById("pager");
  if (!pager.isEqualNode(page.getElementById("pager"))) pager.replaceWith(page.getElementById("pager"));
  fresh.delete("none");
  return fresh.size === 0 ? "" : fresh.size === 1 ? "One new request." : `${fresh.size} new requests.`;
}

async function keepCurrent() {
  if (!document.hidden) {
    live.textContent = await refresh().catch(() => "This list could not be refreshed, and may be out of date.");
  }
  setTimeout(keepCurrent, 3000);
}
setTimeout(keepCurrent, 3000);
