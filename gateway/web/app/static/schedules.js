// Recurring payments: proposals, standing orders, and what the payer can do to them.

import { get, post } from "./api.js";
import { fetchSources, offerSources } from "./sources.js";
import { fetchList, filled, onSubmit, view } from "./views.js";
import { day, moment, money, nameOf, sentence, t } from "./words.js";

const SCHEDULES = "/v1/payer/schedules";
const EVERY = { daily: t("every day"), weekly: t("every week"), monthly: t("every month") };
const PAUSED = {
  payer: t("You paused this. Dates pass unpaid until you resume it."),
  unpaid: t("This is paused because payments went unpaid."),
  source_failed: t("This is paused because what it was paid from stopped working."),
};

const needsAnswer = ({ status, proposed_amount }) =>
  status === "proposed" || (Boolean(proposed_amount) && ["active", "paused"].includes(status));

const scheduleLine = (schedule) => ({
  href: `#/schedules/${schedule.id}`,
  title: schedule.payee_name,
  detail: [sentence(EVERY[schedule.frequency]), schedule.description].filter(Boolean).join(" · "),
  figure: money(schedule),
  badge: needsAnswer(schedule) ? t("Answer needed") : nameOf(schedule.status),
  tone: needsAnswer(schedule) ? "wait" : schedule.status,
});

export async function showSchedules(screen) {
  const root = view("schedules");
  root.append(
    await fetchList(`${SCHEDULES}?limit=30`, scheduleLine, t("You have no recurring payments.")),
  );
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
  if (newAmount) {
    return {
      action: t("Agree to {amount}", { amount }),
      note: t("They ask to change the amount to {amount}.", { amount }),
    };
  }
  if (status === "paused") return { action: t("Resume") };
  const today = new Date().toLocaleDateString("en-CA", { timeZone: time_zone });
  const note =
    starts_on > today
      ? t("The first payment is taken on {date}.", { date: day(starts_on) })
      : t("The first payment is taken as soon as you agree.");
  return { action: t("Agree"), note };
}

function terms(schedule) {
  const { status, next_at, time_zone, count, ends_on } = schedule;
  const ends = [
    count && t("After payment number {count}", { count }),
    ends_on && day(ends_on),
  ].filter(Boolean);
  return {
    amount: money(schedule),
    payee: schedule.payee_name,
    every: EVERY[schedule.frequency],
    description: schedule.description,
    status,
    state: nameOf(status),
    next: status === "active" && next_at && moment(next_at, time_zone),
    ends: ends.join(" / ") || t("When you cancel it"),
    method: schedule.method && nameOf(schedule.method),
    paused: status === "paused" && (PAUSED[schedule.reason] ?? t("This is paused.")),
  };
}

function fetchDates(path, { currency, time_zone }) {
  const toLine = (due) => ({
    href: due.request_id && `#/requests/${due.request_id}`,
    title: moment(due.due_at, time_zone),
    detail: due.receipt,
    figure: money({ amount: due.amount, currency }),
    badge: nameOf(due.request_status ?? due.outcome),
    tone: due.request_status,
  });
  return fetchList(`${path}/occurrences?limit=10`, toLine, t("No payment has fallen due yet."));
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
  const change = async (action, body) =>
    showSchedule(screen, id, await post(`${path}/${action}`, body));
  const form = (name) => root.querySelector(`#${name}`);
  const chosen = sources.length && offerSources(form("agree"), sources, schedule.method);
  onSubmit(form("agree"), () => change("agree", { amount, ...chosen() }));
  onSubmit(form("decline"), () => change("decline"));
  onSubmit(form("pause"), () => change("pause"));
  onSubmit(form("skip"), async () => {
    if (confirm(t("Skip the payment of {next}?", terms(schedule))))
      await change("skip", { number: next_number });
  });
  onSubmit(form("cancel"), async () => {
    if (confirm(t("Cancel these payments to {payee} for good?", terms(schedule))))
      await change("cancel");
  });
  if (status !== "proposed") root.append(await fetchDates(path, schedule));
  const refresh = async () => {
    const now = await get(path);
    if (screen.refresh === refresh && JSON.stringify(now) !== JSON.stringify(schedule))
      await showSchedule(screen, id, now);
  };
  // Not while a PIN may be being typed.
  screen.refresh = status === "active" && !asks ? refresh : null;
  screen.show(root);
}
