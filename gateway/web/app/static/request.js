// One request: paying or declining it, and following it while another channel settles it.

import { get, post, remove } from "./api.js";
import { fetchSources, offerSources } from "./sources.js";
import { onSubmit, view } from "./views.js";
import { moment, money, t } from "./words.js";

const WHERE = {
  app: t("in the app"),
  ussd: t("by USSD"),
  web: t("on the web"),
  schedule: t("by schedule"),
};
const RESULTS = {
  processing: {
    tone: "wait",
    title: t("Being paid"),
    text: t("Approve it if your phone asks. Do not pay again: the result will show here."),
  },
  declined: { title: t("Declined"), text: t("You declined this request.") },
  cancelled: {
    title: t("Cancelled"),
    text: t("This request was withdrawn. There is nothing to pay."),
  },
  expired: {
    title: t("Expired"),
    text: t("This request ran out. Ask for a new one if you still want to pay."),
  },
};
const OPEN = ["pending", "processing"];

const facts = (request) => ({
  amount: money(request),
  payee: request.kind === "topup" ? t("Your wallet") : request.payee_name,
  description: request.description,
  receipt: request.receipt,
  when: request.settled_at && moment(request.settled_at),
  expires: moment(request.expires_at),
});

// `setback` is what the payer is told of their last attempt, if it ended unpaid.
function result(request, { answer, watched, setback }) {
  if (setback)
    return {
      tone: "wait",
      title: setback.outcome === "failed" ? t("Not paid") : t("Not confirmed"),
      text: setback.message,
    };
  if (request.status !== "paid") return RESULTS[request.status];
  if (request.kind === "topup")
    return { tone: "good", title: t("Topped up"), text: t("It is in your wallet.") };
  const where = WHERE[request.paid_via];
  const elsewhere = answer?.outcome === "already_paid" || (watched === "pending" && !answer);
  const told = answer?.outcome !== "processing" && answer?.message;
  return {
    tone: "good",
    title: elsewhere ? t("Already paid") : t("Paid"),
    text:
      told ||
      (elsewhere
        ? t("This was paid {where}. There is nothing more to pay.", { where })
        : t("Paid {where}.", { where })),
  };
}

class Followed {
  #answer = null;
  // While our own call is out, its answer tells the story; a refresh must not tell it first.
  #calls = 0;
  #acting = false;

  constructor(screen, id) {
    this.screen = screen;
    this.path = `/v1/payer/requests/${id}`;
  }

  async refresh() {
    const calls = this.#calls;
    const request = await get(this.path);
    const watched = this.request?.status;
    if (request.status === watched) return;
    const [sources, attempts] = await Promise.all([
      request.status === "pending" && fetchSources(this.path),
      ["pending", "cancelled", "expired"].includes(request.status) && get(`${this.path}/attempts`),
    ]);
    if (this.#acting || calls !== this.#calls) return;
    const setback = attempts && attempts.data.filter(({ message }) => message).pop();
    this.request = request;
    if (sources) this.#ask(sources, setback);
    else this.#tell({ watched, setback });
  }

  #tell(context) {
    const story = result(this.request, { answer: this.#answer, ...context });
    this.screen.show(view("result", { ...facts(this.request), ...story }));
    if (!OPEN.includes(this.request.status)) this.screen.refresh = null;
  }

  async #act(action, body) {
    this.#acting = true;
    try {
      this.#answer = await post(`${this.path}/${action}`, body);
    } finally {
      this.#acting = false;
      this.#calls += 1;
    }
    const { outcome, receipt, paid_via, paid_at, status_url } = this.#answer;
    // That page runs the card issuer's own check, if it asks for one.
    if (outcome === "processing" && status_url) location.assign(status_url);
    // Drawn from the answer alone: a connection lost now must not hide that it was paid.
    const status = outcome === "already_paid" ? "paid" : outcome;
    this.request = { ...this.request, status, receipt, paid_via, settled_at: paid_at };
    this.#tell();
  }

  #ask(sources, setback) {
    this.#answer = null;
    const payable = sources.length > 0;
    const root = view("request", {
      ...facts(this.request),
      payable,
      unpayable: !payable,
      failed: setback?.message,
    });
    const chosen = payable && offerSources(root.querySelector("#pay"), sources);
    onSubmit(root.querySelector("#pay"), () =>
      this.#act(chosen().card_id ? "pay-by-card" : "pay", chosen()),
    );
    onSubmit(root.querySelector("#decline"), () => this.#act("decline"));
    onSubmit(root.querySelector("#block"), () => this.#block());
    this.screen.show(root);
  }

  async #block() {
    const path = `/v1/payer/blocks/${this.request.payee_id}`;
    if (!confirm(t("Block {payee} and decline their requests?", facts(this.request)))) return;
    await post(path);
    this.#calls += 1;
    this.screen.refresh = null;
    const root = this.screen.show(view("blocked", facts(this.request)));
    onSubmit(root.querySelector("form"), async () => {
      await remove(path);
      this.screen.go("/");
    });
  }
}

export async function showRequest(screen, id) {
  const followed = new Followed(screen, id);
  await followed.refresh();
  if (OPEN.includes(followed.request.status)) screen.refresh = () => followed.refresh();
}
