// The payer's settings and sessions.

import { get, post, remove, session } from "./api.js";
import { pushState, subscribe, unsubscribe } from "./push.js";
import { onSubmit, piece, view } from "./views.js";
import { cardName, t, useLanguage } from "./words.js";

const PUSH = {
  on: { pushState: t("On for this device."), pushAction: t("Turn off notifications") },
  off: { pushState: t("Off for this device."), pushAction: t("Turn on notifications") },
  blocked: { pushState: t("Blocked. Allow them in this browser's settings for the site.") },
  unsupported: {
    pushState: t("Not available here. On an iPhone, first add this app to the Home Screen."),
  },
  unconfigured: { pushState: t("Requests reach you by USSD and SMS.") },
};

function cardRow(screen, card) {
  const expiry = t("Expires {date}", { date: `${card.exp_month}/${card.exp_year}` });
  const row = piece("card", {
    name: cardName(card),
    detail: card.usable ? expiry : t("Type it in again to use it"),
  });
  onSubmit(row, async () => {
    if (!confirm(t("Remove {card}? No schedule can charge it again.", { card: cardName(card) })))
      return;
    await remove(`/v1/payer/cards/${card.id}`);
    await showAccount(screen);
  });
  return row;
}

export async function showAccount(screen) {
  const { payer } = screen;
  const [push, cards] = await Promise.all([pushState(), get("/v1/payer/cards")]);
  const root = view("account", { ...payer, ...PUSH[push], noCards: cards.data.length === 0 });
  root.querySelector("#cards").append(...cards.data.map((card) => cardRow(screen, card)));
  root.querySelector("#language").value = payer.language;
  onSubmit(root.querySelector("#language-form"), async ({ language }) => {
    await post("/v1/payer/language", { language });
    useLanguage(language);
    return t("Saved.");
  });
  onSubmit(root.querySelector("#notifications"), async () => {
    await (push === "on" ? unsubscribe() : subscribe());
    await showAccount(screen);
  });
  onSubmit(root.querySelector("#others"), async () => {
    await remove("/v1/payer/sessions/others");
    return t("Every other device is signed out.");
  });
  onSubmit(root.querySelector("#leave"), async () => {
    // Ending the session removes its device too; this only tidies the browser's side.
    await unsubscribe().catch(() => {});
    await remove("/v1/payer/sessions/current");
    history.replaceState(null, "", "#/");
    session.close();
  });
  screen.show(root);
}
