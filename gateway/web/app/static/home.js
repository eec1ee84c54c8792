// The balance, and the requests that wait.

import { get } from "./api.js";
import { pushState, subscribe } from "./push.js";
import { list, onSubmit, speak, view } from "./views.js";
import { moment, money, t } from "./words.js";

const WAITING = "/v1/payer/requests?limit=50";

const toLine = (request) => ({
  href: `#/requests/${request.id}`,
  title: request.payee_name,
  detail: request.description || moment(request.created_at),
  figure: money(request),
  badge: request.status === "processing" && t("Being paid"),
  tone: request.status,
});

export async function showHome(screen) {
  const { name, has_wallet: hasWallet } = screen.payer;
  const root = view("home", {
    greeting: name ? t("Hello, {name}", { name: name.split(" ")[0] }) : t("Hello"),
    hasWallet,
    offersPush: (await pushState()) === "off",
  });
  let shown;

  async function refresh() {
    const [waiting, balance] = await Promise.all([
      get(WAITING),
      hasWallet && get("/v1/payer/balance"),
    ]);
    if (balance) root.querySelector("#balance").textContent = money(balance);
    // Redrawing an unchanged list would take the keyboard's place in it.
    if (JSON.stringify(waiting) === JSON.stringify(shown)) return;
    const arrived =
      shown && waiting.data.find(({ id }) => !shown.data.some((old) => old.id === id));
    if (arrived)
      speak(t("{payee} asks for {amount}.", { payee: arrived.payee_name, amount: money(arrived) }));
    shown = waiting;
    root
      .querySelector("#waiting")
      .replaceChildren(list(WAITING, waiting, toLine, t("Nobody is asking you to pay.")));
  }

  await refresh();
  screen.refresh = refresh;
  const offer = screen.show(root).querySelector("form");
  onSubmit(offer, async () => {
    await subscribe();
    offer.querySelector("button").remove();
    return t("Notifications are on.");
  });
}
