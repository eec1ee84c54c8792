// The feature phone: its screen, its keypad, and the USSD dialogue or SMS that it shows.

import { $, act, element, lightUp, put, stage } from "./stage.js";

const KEYS = ["1", "2abc", "3def", "4ghi", "5jkl", "6mno", "7pqrs", "8tuv", "9wxyz", "*", "0", "#"];
const PAY_CHOICE = /^(\d+)[.):]? +Pay$/m;
const entry = $("entry");

// `shown` is null on the idle screen. `ends` means that there is nothing to answer.
let shown = null;
let unread = [];
// The hop that is out. Hanging up forgets it, so that its late reply is not shown.
let waiting = null;

const inDialogue = () => Boolean(shown && !shown.ends);
const asksPin = () => inDialogue() && /\bPIN\b/.test(shown.text) && !PAY_CHOICE.test(shown.text);

function softKeys() {
  if (waiting) return ["", "Cancel"];
  if (shown?.ends) return ["OK", "Back"];
  if (entry.value) return [shown ? "Send" : "Call", "Clear"];
  if (shown) return ["Send", "Cancel"];
  return [unread.length ? "Read" : "Dial", ""];
}

function draw() {
  const idle = unread.length ? `${unread.length} new SMS` : `Dial ${stage.cast.service_code}`;
  put("screen", waiting ? "Sending…" : (shown?.text ?? idle));
  put("unread", unread.length ? `SMS ${unread.length}` : "");
  $("screen").classList.toggle("idle", Boolean(waiting) || !shown);
  $("handset").classList.toggle("answerable", inDialogue() && !waiting);
  for (const [index, side] of ["left", "right"].entries()) {
    const label = softKeys()[index];
    put(`${side}-label`, label);
    $(side).setAttribute("aria-label", `${side} soft key: ${label || "unused"}`);
  }
}

function display(screen) {
  shown = screen;
  waiting = null;
  entry.value = "";
  draw();
  $("screen").scrollTop = 0;
}

async function hop(type, fields) {
  const sent = (waiting = act(type, fields).catch((error) => ({
    text: error.message,
    ends: true,
  })));
  entry.value = "";
  draw();
  const screen = await sent;
  if (waiting === sent) display(screen);
}

export const reply = (text) => hop("Reply", { text });

function confirm() {
  const typed = entry.value;
  if (waiting) return;
  if (inDialogue()) return typed && reply(typed);
  if (typed) return hop("Dial", { code: typed, dialect: $("dialect").value });
  if (shown) return display(null);
  if (unread.length) return display({ text: unread.pop(), ends: true });
  entry.value = stage.cast.service_code;
  draw();
}

function hangUp() {
  if (waiting || inDialogue()) act("HangUp").catch(() => {});
  display(null);
}

function typed() {
  if (shown?.ends) shown = null;
  draw();
}

export const canPay = () => !waiting && inDialogue() && (asksPin() || PAY_CHOICE.test(shown.text));

export async function reachPin() {
  if (canPay() && !asksPin()) await reply(shown.text.match(PAY_CHOICE)[1]);
  return asksPin();
}

export function receive({ channel, text, dialect }) {
  if (channel === "sms") unread.push(text);
  else if (channel !== "ussd") return;
  // A provider's own prompt has no dialect: the simulated payer approves that by themselves.
  else if (dialect) hop("OpenPrompt");
  else if (!inDialogue()) display({ text, ends: true });
  lightUp($("handset"));
  draw();
}

export function reset() {
  unread = [];
  display(null);
}

for (const [digit, ...letters] of KEYS) {
  const key = element("button", "", digit);
  if (letters.length) key.dataset.letters = letters.join("");
  key.type = "button";
  key.setAttribute("aria-label", digit);
  key.addEventListener("click", () => {
    entry.value += digit;
    typed();
  });
  $("keys").append(key);
}
// A key clicked with the mouse leaves the typing where it was, so keys and keyboard mix.
$("handset").addEventListener(
  "click",
  ({ detail }) => detail && entry.focus({ preventScroll: true }),
);
$("handset").addEventListener("submit", (event) => {
  event.preventDefault();
  confirm();
});
$("handset").addEventListener("keydown", ({ key }) => key === "Escape" && hangUp());
entry.addEventListener("input", typed);
$("left").addEventListener("click", confirm);
$("end").addEventListener("click", hangUp);
$("right").addEventListener("click", () => {
  if (!entry.value) return hangUp();
  entry.value = entry.value.slice(0, -1);
  draw();
});
