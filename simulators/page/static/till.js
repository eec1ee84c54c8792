// The merchant's till, and the switches under it.

import { $, WHERE, act, attempt, money, onSubmit, put, stage } from "./stage.js";

const form = $("ask");
const switches = [...$("switches").querySelectorAll("input")];

let request, switchesKnown;

function detail({ status, paid_via, receipt, attempts }) {
  if (status === "paid") return `Paid ${WHERE[paid_via]}, receipt ${receipt}`;
  return (
    attempts.at(-1)?.advice ??
    (status === "pending" ? "Waiting for the customer" : "No money moved")
  );
}

export function reset() {
  switchesKnown = false;
  form.querySelector("button").disabled = true;
}

export function show(state) {
  ({ request } = state);
  form.querySelector("button").disabled = false;
  put("slip-amount", request ? money(request) : "No request yet");
  put("slip-status", request?.status ?? "");
  put("slip-detail", request ? detail(request) : "It will show here.");
  $("slip-status").className = `badge ${request?.status ?? ""}`;
  $("cancel").hidden = request?.status !== "pending";
  if (!switchesKnown)
    for (const input of switches) input.checked = state.switches.includes(input.value);
  switchesKnown = true;
}

onSubmit(form, (fields) => act("Ask", { ...fields, currency: stage.cast.currency }));
$("cancel").addEventListener("click", () => attempt(form, () => act("Cancel", { id: request.id })));
$("switches").addEventListener("change", () => {
  switchesKnown = true;
  const on = switches.filter((input) => input.checked).map((input) => input.value);
  act("SetSwitches", { on }).catch(() => (switchesKnown = false));
});
