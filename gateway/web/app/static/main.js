// Shows the screen that the address names.

import { showAccount } from "./account.js";
import { Problem, get, session } from "./api.js";
import { showHome } from "./home.js";
import { showCheckout, showLink, showLinks, showNewLink } from "./links.js";
import { keepSubscribed } from "./push.js";
import { showRequest } from "./request.js";
import { showNewSchedule, showSchedule, showSchedules } from "./schedules.js";
import { askNumber } from "./sign_in.js";
import { onClick, view } from "./views.js";
import { showHistory, showTopUp, showWithdraw, showWithdrawal } from "./wallet.js";
import { t, useLanguage } from "./words.js";

const REFRESH_MS = 2_000;
const ROUTES = [
  [/^#\/requests\/(\w+)$/, showRequest],
  [/^#\/top-up$/, showTopUp],
  [/^#\/withdraw$/, showWithdraw],
  [/^#\/withdrawals\/(\w+)$/, showWithdrawal],
  [/^#\/links$/, showLinks],
  [/^#\/links\/new$/, showNewLink],
  [/^#\/links\/(\w+)$/, showLink],
  [/^#\/pay\/(\w+)$/, showCheckout],
  [/^#\/schedules$/, showSchedules],
  [/^#\/schedules\/new$/, showNewSchedule],
  [/^#\/schedules\/(\w+)$/, showSchedule],
  [/^#\/history(\/wallet)?$/, showHistory],
  [/^#\/account$/, showAccount],
  [/^/, showHome],
];
const SITE = document.title;
const offline = document.getElementById("offline");

let current, payer;

// One visit to an address. An answer that arrives after the payer has moved on shows nothing.
class Screen {
  refresh = null;
  #refreshing = false;

  show(root) {
    if (this !== current) return root;
    document.querySelector("main").replaceChildren(root);
    const heading = root.querySelector("h1");
    document.title = `${heading.innerText.replace(/\s+/g, " ")} · ${SITE}`;
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    scrollTo(0, 0);
    return root;
  }

  // Replaces this address, so that Back does not return to a form that has been sent.
  go(path) {
    if (this === current) location.replace(`#${path}`);
  }

  async tick() {
    if (!this.refresh || this.#refreshing || document.hidden) return;
    this.#refreshing = true;
    try {
      await this.refresh();
      offline.hidden = true;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      offline.hidden = error.category !== "retryable";
    } finally {
      this.#refreshing = false;
    }
  }
}

function markTab() {
  const tabs = document.getElementById("tabs");
  const here =
    [...tabs.children].filter((tab) => location.hash.startsWith(tab.hash)).pop() ??
    tabs.children[0];
  for (const tab of tabs.children)
    tab.setAttribute("aria-current", tab === here ? "page" : "false");
  tabs.hidden = !session.token;
}

async function route() {
  const screen = (current = new Screen());
  offline.hidden = true;
  markTab();
  if (!session.token) return askNumber(screen);
  const [pattern, show] = ROUTES.find(([pattern]) => pattern.test(location.hash));
  try {
    if (!payer) {
      payer = await get("/v1/payer/profile");
      useLanguage(payer.language);
      // Tried again at the next start.
      keepSubscribed().catch(() => {});
    }
    screen.payer = payer;
    await show(screen, ...location.hash.match(pattern).slice(1));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error.category === "invalid") {
      screen.show(view("ending", { title: t("Not available"), text: error.message }));
    } else {
      onClick(screen.show(view("unreachable", { text: error.message })), "retry", route);
    }
  }
}

addEventListener("hashchange", route);
addEventListener("session", () => {
  payer = null;
  route();
});
document.addEventListener("visibilitychange", () => current.tick());
navigator.serviceWorker?.addEventListener("message", ({ data }) => {
  if (data.open) location.assign(data.open);
  else current.tick();
});
setInterval(() => current.tick(), REFRESH_MS);
route();
