// Shows pushes, and keeps the app's shell so that it opens with no connection.
// Answers from the API are never kept.

const VERSION = {{ (assets["main.js"] ~ assets["base.css"]) | tojson }};
const FILES = {{ assets.values() | list | tojson }};
const ICON = {{ assets["icon-192.png"] | tojson }};
const SHELL = "/app/";

async function keepShell() {
  await (await caches.open(VERSION)).addAll([SHELL, ...FILES]);
  await skipWaiting();
}

async function dropOldShells() {
  for (const name of await caches.keys()) if (name !== VERSION) await caches.delete(name);
  await clients.claim();
}

async function appWindows() {
  const windows = await clients.matchAll({ type: "window", includeUncontrolled: true });
  return windows.filter(({ url }) => new URL(url).pathname === SHELL);
}

async function show({ type, title, body, tag, request_id }) {
  const open = request_id ? `${SHELL}#/requests/${request_id}` : SHELL;
  // A result has its prompt's tag, and so takes its place without a sound.
  const silent = type === "result";
  await registration.showNotification(title, { body, tag, silent, renotify: !silent && !!tag, icon: ICON, data: { open } });
  for (const app of await appWindows()) app.postMessage({});
}

async function follow(notification) {
  notification.close();
  const [app] = await appWindows();
  if (!app) return clients.openWindow(notification.data.open);
  app.postMessage(notification.data);
  return app.focus();
}

addEventListener("install", (event) => event.waitUntil(keepShell()));
addEventListener("activate", (event) => event.waitUntil(dropOldShells()));
addEventListener("push", (event) => event.waitUntil(show(event.data.json())));
addEventListener("notificationclick", (event) => event.waitUntil(follow(event.notification)));
addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (pathname === SHELL) event.respondWith(fetch(event.request).catch(() => caches.match(SHELL)));
  else if (FILES.includes(pathname)) event.respondWith(caches.match(pathname).then((kept) => kept ?? fetch(event.request)));
});
