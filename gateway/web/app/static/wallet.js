// Money into and out of the wallet, and the record of it.

import { get, post } from "./api.js";
import { fetchList, onSubmit, view } from "./views.js";
import { moment, money, nameOf, t } from "./words.js";

const WITHDRAWALS = {
  pending: {
    tone: "wait",
    title: t("On its way"),
    text: t("This is set aside from your balance. Do not send it again."),
  },
  succeeded: { tone: "good", title: t("Withdrawn"), text: t("The money has been sent.") },
  failed: { tone: "bad", title: t("Not sent"), text: t("The money is back in your wallet.") },
};

export function showTopUp(screen) {
  const root = screen.show(view("top-up", screen.payer));
  onSubmit(root.querySelector("form"), async ({ amount }, key) => {
    const { request_id } = await post("/v1/payer/top-ups", { amount }, key);
    screen.go(`/requests/${request_id}`);
  });
}

export function showWithdraw(screen) {
  const root = screen.show(view("withdraw", screen.payer));
  onSubmit(root.querySelector("form"), async (fields, key) => {
    screen.go(`/withdrawals/${(await post("/v1/payer/withdrawals", fields, key)).id}`);
  });
}

export async function showWithdrawal(screen, id) {
  let shown;
  async function refresh() {
    const sent = await get(`/v1/payer/withdrawals/${id}`);
    screen.refresh = sent.status === "pending" ? refresh : null;
    if (sent.status === shown) return;
    shown = sent.status;
    const facts = {
      amount: money(sent),
      when: moment(sent.created_at),
      receipt: sent.provider_receipt,
    };
    screen.show(view("result", { ...facts, ...WITHDRAWALS[shown] }));
  }
  await refresh();
}

const paymentLine = (request) => ({
  href: `#/requests/${request.id}`,
  title: request.kind === "topup" ? nameOf("topup") : request.payee_name,
  detail: [moment(request.settled_at), request.description].filter(Boolean).join(" · "),
  figure: money(request),
});

function entryLine(entry) {
  const out = entry.amount.startsWith("-");
  return {
    title: entry.other_party ?? nameOf(entry.kind),
    detail: [moment(entry.at), entry.receipt].filter(Boolean).join(" · "),
    figure: (out ? "−" : "+") + money(entry),
    figureTone: !out && "received",
  };
}

export async function showHistory(screen, ofWallet) {
  const lines = await (ofWallet
    ? fetchList("/v1/payer/entries?limit=30", entryLine, t("No money has come in or gone out yet."))
    : fetchList("/v1/payer/payments?limit=30", paymentLine, t("You have not paid anyone yet.")));
  const root = view("history", { hasWallet: screen.payer.has_wallet });
  root.querySelector(`nav a[href="${location.hash}"]`)?.setAttribute("aria-current", "page");
  root.querySelector("#lines").append(lines);
  screen.show(root);
}
