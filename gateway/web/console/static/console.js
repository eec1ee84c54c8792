// Every page works without this. It adds live updates, copying, and a guard on double clicks.

const BRISK_FOR_MS = 5 * 60 * 1000;
const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function refresh(path) {
  const reply = await fetch(path, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(15000) });
  if (reply.redirected) return location.assign(reply.url);
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const shown of document.querySelectorAll("[data-state]")) {
    const fresh = page.getElementById(shown.id);
    if (!fresh || fresh.dataset.state === shown.dataset.state) continue;
    shown.replaceWith(fresh);
    // What the last form did is no longer the news.
    if (shown.id === "payment") document.querySelector("main > .notice.good")?.remove();
  }
}

async function watch() {
  const offline = Object.assign(document.createElement("p"), {
    className: "notice wait offline",
    role: "status",
    textContent: "No connection. What you see may be out of date.",
  });
  for (let watched; (watched = [...document.querySelectorAll("[data-watch]")].at(-1)); ) {
    // A request may stay open for a week, and its page with it.
    await delay(Math.max(watched.dataset.every, performance.now() > BRISK_FOR_MS ? 10000 : 0));
    if (document.hidden) continue;
    try {
      await refresh(watched.dataset.watch);
      offline.remove();
    } catch {
      document.body.append(offline);
    }
  }
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy === "true") event.preventDefault();
  form.ariaBusy = "true";
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

document.querySelector(".masthead [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
watch();
