// The example flow on ussd-builder, Express and Redis. Usage: node ussd_builder.js PORT SOCKET
const express = require("express");
const UssdMenu = require("ussd-builder");
const { createClient } = require("redis");

const redis = createClient({ socket: { path: process.argv[3] } });

// The library walks the whole input on each hop, so Redis holds only the answers.
const session = {
  start: async () => {},
  set: (id, key, value) => Promise.all([redis.hSet(id, key, value), redis.expire(id, 300)]),
  get: (id) => redis.hGetAll(id),
  end: (id) => redis.del(id),
};

// A menu keeps the hop in its own fields, so hops that overlap cannot share one.
function buildMenu() {
  const menu = new UssdMenu();
  menu.sessionConfig(session);
  menu.startState({
    run: () => menu.con("Airtime\n1 Buy airtime\n2 Help"),
    next: { 1: "number", 2: "help" },
  });
  menu.state("help", { run: () => menu.end("Call customer care.") });
  menu.state("number", {
    run: () => menu.con("Phone number:"),
    next: { "*^0[17]\\d{8}$": "amount" },
  });
  menu.state("amount", {
    run: async () => {
      await menu.session.set("number", menu.val);
      menu.con("Amount:");
    },
    next: { "*^\\d+(\\.\\d\\d?)?$": "confirm" },
  });
  menu.state("confirm", {
    run: async () => {
      const [{ number }] = await Promise.all([
        menu.session.get(),
        menu.session.set("amount", menu.val),
      ]);
      menu.con(`Buy KES ${menu.val} for ${number}?\n1 Confirm\n2 Cancel`);
    },
    next: { 1: "done" },
  });
  menu.state("done", {
    run: async () => {
      const { number, amount } = await menu.session.get();
      menu.end(`Ordered KES ${amount} for ${number}.`);
    },
  });
  return menu;
}

const app = express().disable("etag").disable("x-powered-by");
app.post("/ussd", express.urlencoded(), async (request, response) => {
  response.type("text").send(await buildMenu().run(request.body));
});
redis.connect().then(() => app.listen(Number(process.argv[2]), "127.0.0.1"));
