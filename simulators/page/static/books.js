// The customer's money, from the gateway's ledger and from M-Pesa's own record, and the traffic.

import { $, element, grouped, money, put, time } from "./stage.js";

const CHANNELS = {
  till: "Till",
  app: "App",
  push: "Push",
  sms: "SMS",
  ussd: "Prompt",
  hop: "USSD",
  repeat: "Repeat",
  lost: "Lost",
};
const KINDS = { credit: "Paid in", topup: "Top-up" };

function movements({ app, charges }) {
  const ours = (app?.entries ?? []).map((entry) => ({
    ...entry,
    account: "Wallet",
    what: entry.other_party ?? KINDS[entry.kind] ?? entry.kind,
  }));
  const theirs = charges.map(({ at, amount, receipt }) => ({
    at,
    amount: `-${amount}`,
    account: "M-Pesa",
    what: receipt,
  }));
  return [...ours, ...theirs].sort((a, b) => new Date(b.at) - new Date(a.at));
}

function verdict({ request, app }, debits) {
  if (!app) return ["Sign in on the smartphone to see the wallet.", ""];
  if (!request) return ["The till has sent no request yet", ""];
  const count = ["No debit", "One debit"][debits] ?? `${debits} debits`;
  return [`${count} since the request was sent`, debits === 1 ? "good" : ""];
}

export function show(state) {
  const { request, app, takings, traffic } = state;
  const isDebit = ({ at, amount }) =>
    request && amount.startsWith("-") && new Date(at) >= new Date(request.created_at);
  const rows = movements(state);
  const [text, tone] = verdict(state, rows.filter(isDebit).length);
  put("verdict", text);
  $("verdict").className = tone;
  put("wallet-balance", app ? money(app.balance) : "–");
  put("takings", money(takings));

  const row = (moved) => {
    const amount = moved.amount.startsWith("-")
      ? moved.amount.replace("-", "−")
      : `+${moved.amount}`;
    const cells = [time(moved.at), moved.account, moved.what, grouped(amount)];
    return element(
      "tr",
      isDebit(moved) ? "debit" : "",
      ...cells.map((cell) => element("td", "", cell)),
    );
  };
  put("ledger", ...rows.map(row));

  const note = ({ channel, text, data }) => {
    const lines = data ? [data.title, data.body] : text.split("\n");
    const said = element("bdi", "", lines.filter(Boolean).join(" · "));
    return element("li", channel, element("span", "badge", CHANNELS[channel]), said);
  };
  put("traffic", ...traffic.map(note).reverse());
}
