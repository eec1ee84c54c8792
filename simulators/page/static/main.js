// Sets the stage, and keeps every part up to date.

import * as books from "./books.js";
import * as feature from "./feature_phone.js";
import * as smart from "./smartphone.js";
import { $, act, put, read, stage, time } from "./stage.js";
import * as till from "./till.js";

const REFRESH_MS = 700;

let newest;
let looking = false;

async function look() {
  const { customer } = stage;
  const state = await act("Look");
  if (customer !== stage.customer) return;
  for (const part of [till, smart, books]) part.show(state);
  // What arrived before the page opened is history, and rings no phone.
  const arrived = state.traffic.filter(({ at }) => newest !== undefined && at > newest);
  newest = state.traffic.at(-1)?.at ?? "";
  for (const message of arrived) {
    if (message.channel === "push") smart.notify(message);
    else feature.receive(message);
  }
}

async function refresh() {
  if (looking) return;
  looking = true;
  try {
    if (!stage.cast) await setUp();
    await look();
    put("trouble");
  } catch (error) {
    put("trouble", error.message);
  }
  looking = false;
  for (const clock of document.querySelectorAll(".clock"))
    clock.textContent = time(Date.now()).slice(0, 5);
  $("both").disabled = !(feature.canPay() && smart.canPay());
}

function chooseCustomer() {
  stage.customer = stage.cast.customers[$("customer").selectedIndex];
  newest = undefined;
  put("pin", stage.customer.pin);
  for (const part of [till, feature, smart]) part.reset();
}

async function setUp() {
  const cast = (stage.cast = await read(fetch("/page/cast")));
  $("app-link").href = `${cast.gateway_url}/app/`;
  put("merchant", cast.merchant);
  put("currency", cast.currency);
  $("dialect").append(...cast.dialects.map((name) => new Option(name)));
  $("customer").append(
    ...cast.customers.map(({ name, msisdn }) => new Option(`${name}, ${msisdn}`)),
  );
  // The first customer starts with a request waiting; the second has a clean slate.
  $("customer").selectedIndex = Math.min(1, cast.customers.length - 1);
  chooseCustomer();
}

$("customer").addEventListener("change", chooseCustomer);
$("both").addEventListener("click", async () => {
  $("both").disabled = true;
  const { pin } = stage.customer;
  if (await feature.reachPin()) await Promise.all([feature.reply(pin), smart.pay(pin)]);
});
addEventListener("acted", refresh);
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
