// Recurring payments: proposals, standing orders, and what the payer can do to them.

import { get, post } from "./api.js";
import { fetchSources, offerSources } from "./sources.js";
import { fetchList, filled, onSubmit, view } from "./views.js";
import { day, moment, money, sentence } from "./words.js";

const SCHEDULES = "/v1/payer/schedules";
const EVERY = { daily: "every day", weekly: "every week", monthly: "every month" };
const PAUSED = {
  payer: "You paused this. Dates pass unpaid until you resume it.",
  unpaid: "This is paused because payments went unpaid.",
  source_failed: "This is paused because what it was paid from stopped working.",
};
const METHODS = { wallet: "Wallet", operator_wallet: "Wallet", card: "Saved card", mobile_money: "Mobile money" };

const needsAnswer = ({ status, proposed_amount }) =>
  status === "proposed" || (Boolean(proposed_amount) && ["active", "paused"].includes(status));

const scheduleLine = (schedule) => ({
  href: `#/schedules/${schedule.id}`,
  title: schedule.payee_name,
  detail: [sentence(EVERY[schedule.frequency]), schedule.description].filter(Boolean).join(" · "),
  figure: money(schedule),
  badge: needsAnswer(schedule) ? "Answer needed" : sentence(schedule.status),
  tone: needsAnswer(schedule) ? "wait" : schedule.status,
});

export async function showSchedules(screen) {
  const root = view("schedules");
  root.append(await fetchList(`${SCHEDULES}?limit=30`, scheduleLine, "You have no recurring payments."));
  screen.show(root);
}

export function showNewSchedule(screen) {
  const form = screen.show(view("new-schedule", screen.payer)).querySelector("form");
  // Never today: the payer sees the payee's name, and can cancel, before any money moves.
  const tomorrow = new Date(Date.now() + 86_400_000 - new Date().getTimezoneOffset() * 60_000);
  form.elements.starts_on.min = form.elements.starts_on.value = tomorrow.toISOString().slice(0, 10);
  onSubmit(form, async ({ kind, payee, count, ...terms }, key) => {
    const source = screen.payer.has_wallet ? "wallet" : "";
    const body = filled({ ...terms, [kind]: payee.trim(), count: count && Number(count), source });
    screen.go(`/schedules/${(await post(SCHEDULES, body, key)).id}`);
  });
}

function consent({ status, starts_on, time_zone }, amount, newAmount) {
  if (newAmount) return { action: `Agree to ${amount}`, note: `They ask to change the amount to ${amount}.` };
  if (status === "paused") return { action: "Resume" };
  const today = new Date().toLocaleDateString("en-CA", { timeZone: time_zone });
  const first = starts_on > today ? `on ${day(starts_on)}` : "as soon as you agree";
  return { action: "Agree", note: `The first payment is taken ${first}.` };
}

function terms(schedule) {
  const { status, next_at, time_zone, count, ends_on } = schedule;
  const ends = [count && `After ${count} payments`, ends_on && day(ends_on)].filter(Boolean);
  return {
    amount: money(schedule),
    payee: schedule.payee_name,
    every: EVERY[schedule.frequency],
    description: schedule.description,
    status,
    state: sentence(status),
    next: status === "active" && next_at && moment(next_at, time_zone),
    ends: ends.join(", or ") || "When you cancel it",
    method: METHODS[schedule.method],
    paused: status === "paused" && (PAUSED[schedule.reason] ?? "This is paused."),
  };
}

export async function showSchedule(screen, id, changed) {
  const path = `${SCHEDULES}/${id}`;
  const schedule = changed ?? (await get(path));
  const { status, currency, proposed_amount, next_number } = schedule;
  const asks = needsAnswer(schedule);
  const sources = asks || status === "paused" ? await fetchSources(path) : [];
  const amount = proposed_amount ?? schedule.amount;
  const root = view("schedule", {
    ...terms(schedule),
    ...consent(schedule, money({ amount, currency }), status !== "proposed" && proposed_amount),
    agreeable: sources.length > 0,
    asks,
    skippable: status === "active" && next_number,
    pausable: status === "active",
    cancellable: ["active", "paused"].includes(status),
  });
  const change = async (action, body) => showSchedule(screen, id, await post(`${path}/${action}`, body));
  const form = (name) => root.querySelector(`#${name}`);
  const chosen = sources.length && offerSources(form("agree"), sources, schedule.method);
  onSubmit(form("agree"), () => change("agree", { amount, ...chosen() }));
  onSubmit(form("decline"), () => change("decline"));
  onSubmit(form("pause"), () => change("pause"));
  onSubmit(form("skip"), async () => {
    if (confirm(`Skip the payment of ${terms(schedule).next}?`)) await change("skip", { number: next_number });
  });
  onSubmit(form("cancel"), async () => {
    if (confirm(`Cancel these payments to ${schedule.payee_name} for good?`)) await change("cancel");
  });
  const toLine = (due) => ({
    href: due.request_id && `#/requests/${due.request_id}`,
    title: moment(due.due_at, schedule.time_zone),
    detail: due.receipt,
    figure: money({ amount: due.amount, currency }),
    badge: sentence(due.request_status ?? due.outcome),
    tone: due.request_status,
  });
  if (status !== "proposed") root.append(await fetchList(`${path}/occurrences?limit=10`, toLine, "No payment has fallen due yet."));
  screen.show(root);
}
