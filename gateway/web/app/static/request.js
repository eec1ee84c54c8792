// One request: paying or declining it, and following it while another channel settles it.

import { get, post, remove } from "./api.js";
import { fetchSources, offerSources } from "./sources.js";
import { onSubmit, view } from "./views.js";
import { moment, money } from "./words.js";

const WHERE = { app: "in the app", ussd: "by USSD", web: "on the web", schedule: "by schedule" };
const RESULTS = {
  processing: {
    tone: "wait",
    title: "Being paid",
    text: "Approve it if your phone asks. Do not pay again: the result will show here.",
  },
  declined: { title: "Declined", text: "You declined this request." },
  cancelled: { title: "Cancelled", text: "This request was withdrawn. There is nothing to pay." },
  expired: { title: "Expired", text: "This request ran out. Ask for a new one if you still want to pay." },
};
// An attempt that the operator gave up on looks the same from here, so this never says "failed".
const NOT_COMPLETED = "That payment was not confirmed. Check your mobile money messages before you try again.";

const facts = (request) => ({
  amount: money(request),
  payee: request.kind === "topup" ? "Your wallet" : request.payee_name,
  description: request.description,
  receipt: request.receipt,
  when: request.settled_at && moment(request.settled_at),
  expires: moment(request.expires_at),
});

function result(request, answer, watched) {
  if (request.status !== "paid") {
    const unfinished = request.kind === "topup" && request.status !== "processing";
    return unfinished ? { tone: "wait", title: "Not topped up", text: NOT_COMPLETED } : RESULTS[request.status];
  }
  const where = WHERE[request.paid_via];
  const elsewhere = answer?.outcome === "already_paid" || (watched === "pending" && !answer);
  const told = answer?.outcome !== "processing" && answer?.message;
  return {
    tone: "good",
    title: elsewhere ? "Already paid" : request.kind === "topup" ? "Topped up" : "Paid",
    text: told || (elsewhere ? `This was paid ${where}. There is nothing more to pay.` : `Paid ${where}.`),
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
    const before = this.request?.status;
    if (request.status === before) return;
    const sources = request.status === "pending" && (await fetchSources(this.path));
    if (this.#acting || calls !== this.#calls) return;
    this.request = request;
    if (sources) this.#ask(sources, before === "processing");
    else this.screen.show(view("result", { ...facts(request), ...result(request, this.#answer, before) }));
    if (!["pending", "processing"].includes(request.status)) this.screen.refresh = null;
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
    this.screen.show(view("result", { ...facts(this.request), ...result(this.request, this.#answer) }));
    if (status !== "processing") this.screen.refresh = null;
  }

  #ask(sources, reopened) {
    this.#answer = null;
    const payable = sources.length > 0;
    const root = view("request", {
      ...facts(this.request),
      payable,
      unpayable: !payable,
      failed: reopened && NOT_COMPLETED,
    });
    const chosen = payable && offerSources(root.querySelector("#pay"), sources);
    onSubmit(root.querySelector("#pay"), () => this.#act(chosen().card_id ? "pay-by-card" : "pay", chosen()));
    onSubmit(root.querySelector("#decline"), () => this.#act("decline"));
    onSubmit(root.querySelector("#block"), () => this.#block());
    this.screen.show(root);
  }

  async #block() {
    const path = `/v1/payer/blocks/${this.request.payee_id}`;
    if (!confirm(`Block ${this.request.payee_name} and decline their requests?`)) return;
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
  if (["pending", "processing"].includes(followed.request.status)) screen.refresh = () => followed.refresh();
}
