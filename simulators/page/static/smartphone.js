// The smartphone. Unlike the payer app, it leaves the Pay button up after another channel has
// paid, as a phone on a slow connection would: the point here is to press it anyway.

import { $, WHERE, act, attempt, element, lightUp, money, onSubmit, put } from "./stage.js";

const SHEETS = ["signed-out", "home", "confirm", "outcome"];
const OUTCOMES = {
  paid: ["Paid", "good"],
  already_paid: ["Already paid", "good"],
  processing: ["Being paid", "wait"],
  declined: ["Declined", ""],
};
const form = $("confirm");

let sheet, request, outcome;
let waiting = [];
let lastAsked;

function turnTo(name) {
  const hadFocus = $("slab").contains(document.activeElement);
  sheet = name;
  for (const id of SHEETS) $(id).hidden = id !== name;
  if (hadFocus && name)
    $(name).querySelector("[type=password]:enabled, button")?.focus({ preventScroll: true });
}

function followSource() {
  const { pin, source } = form.elements;
  pin.disabled = source.value !== "wallet";
  pin.placeholder = pin.disabled ? "M-Pesa asks for its own PIN" : "PIN";
}

function open(chosen) {
  request = chosen;
  form.reset();
  followSource();
  form.querySelector(".fault").textContent = "";
  put("asked-amount", money(request));
  put("asked-payee", `to ${request.payee_name}`);
  put("asked-for", request.description ?? "");
  turnTo("confirm");
}

function tell(answer) {
  ({ outcome } = answer);
  const [title, tone] = OUTCOMES[outcome];
  turnTo("outcome");
  $("outcome-mark").className = `mark ${tone}`;
  put("outcome-title", title);
  put("outcome-text", answer.message);
}

async function followPayment() {
  const now = await act("Read", { id: request.id });
  if (sheet !== "outcome" || now.id !== request.id || now.status === "processing") return;
  if (now.status !== "paid") return turnTo("home");
  tell({
    outcome: "paid",
    message: `${money(now)} was paid ${WHERE[now.paid_via]}. Receipt ${now.receipt}.`,
  });
}

function line({ id, payee_name, ...sum }) {
  const button = element(
    "button",
    "line",
    element("bdi", "", payee_name),
    element("strong", "", money(sum)),
  );
  button.value = id;
  return button;
}

export function show(state) {
  if (!state.app) return sheet === "signed-out" || turnTo("signed-out");
  ({ waiting } = state.app);
  put("balance", money(state.app.balance));
  put(
    "waiting",
    ...(waiting.length ? waiting.map(line) : [element("p", "none", "Nothing to pay.")]),
  );
  const asked = waiting.find(({ id }) => id === state.request?.id && id !== lastAsked);
  if (asked) {
    lastAsked = asked.id;
    open(asked);
  } else if (!sheet || sheet === "signed-out") turnTo("home");
  else if (sheet === "outcome" && outcome === "processing") followPayment().catch(() => {});
}

export function notify({ data }) {
  $("banner").hidden = false;
  put("banner-text", element("strong", "", data.title), `\n${data.body}`);
  lightUp($("slab"));
}

export function reset() {
  $("banner").hidden = true;
  lastAsked = undefined;
  turnTo(null);
}

const send = async (fields) => tell(await act("Pay", { id: request.id, ...fields }));

export const canPay = () => sheet === "confirm";

export function pay(pin) {
  form.elements.pin.value = pin;
  return attempt(form, send);
}

onSubmit(form, send);
onSubmit($("signed-out"), (fields) => act("SignIn", fields));
form.addEventListener("change", followSource);
form.elements.decline.addEventListener("click", () =>
  attempt(form, async () => tell(await act("Decline", { id: request.id }))),
);
for (const back of $("slab").querySelectorAll("[name=back]"))
  back.addEventListener("click", () => turnTo("home"));
$("waiting").addEventListener("click", ({ target }) => {
  const chosen = waiting.find(({ id }) => id === target.closest("button")?.value);
  if (chosen) open(chosen);
});
