// This browser's Web Push subscription, and the gateway's record of it.

import { Problem, get, post, remove } from "./api.js";
import { t } from "./words.js";

const worker = navigator.serviceWorker?.register("/app/worker.js").catch(() => null);

let serverKey;

async function fetchServerKey() {
  serverKey ??= await get("/v1/push/vapid-key").then(
    ({ public_key }) =>
      Uint8Array.from(atob(public_key.replaceAll("-", "+").replaceAll("_", "/")), (c) =>
        c.charCodeAt(0),
      ),
    () => null,
  );
  return serverKey;
}

const subscription = async () => (await worker)?.pushManager?.getSubscription();

function register(made) {
  const { endpoint, keys } = made.toJSON();
  return post("/v1/payer/devices", {
    service: "webpush",
    token: endpoint,
    p256dh: keys.p256dh,
    auth: keys.auth,
  });
}

export async function pushState() {
  if (!(await fetchServerKey())) return "unconfigured";
  if (!(await worker)?.pushManager) return "unsupported";
  if (Notification.permission === "denied") return "blocked";
  return (await subscription()) ? "on" : "off";
}

async function subscribeBrowser() {
  const { pushManager } = await navigator.serviceWorker.ready;
  return pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: serverKey })
    .catch(() => {
      throw new Problem({
        code: "push_failed",
        message: t("This browser could not reach its notification service."),
      });
    });
}

export async function subscribe() {
  // First, since browsers ask only in direct answer to a tap.
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Problem({
      code: "push_refused",
      message: t("Notifications were not allowed in this browser."),
    });
  }
  const made = await subscribeBrowser();
  try {
    await register(made);
  } catch (error) {
    await made.unsubscribe();
    throw error;
  }
}

export async function unsubscribe() {
  const made = await subscription();
  if (!made) return;
  await remove(`/v1/payer/devices/${(await register(made)).id}`);
  await made.unsubscribe();
}

// A device belongs to a session, and a browser or the operator may have changed keys since.
export async function keepSubscribed() {
  const made = await subscription();
  if (!made || !(await fetchServerKey())) return;
  if (new Uint8Array(made.options.applicationServerKey).join() === serverKey.join())
    return register(made);
  await made.unsubscribe();
  return register(await subscribeBrowser());
}
