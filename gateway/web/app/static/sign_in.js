// Signing in and registering, each with an SMS code.

import { Problem, post, session } from "./api.js";
import { onClick, onSubmit, view } from "./views.js";
import { LANGUAGE, t } from "./words.js";

export function askNumber(screen, msisdn) {
  const root = screen.show(view("ask-number", { msisdn }));
  onSubmit(root.querySelector("form"), async ({ msisdn }) => {
    await post("/v1/auth/codes", { msisdn });
    signIn(screen, msisdn);
  });
}

function signIn(screen, msisdn) {
  const form = screen.show(view("sign-in", { msisdn })).querySelector("form");
  onClick(form, "restart", () => askNumber(screen, msisdn));
  onClick(form, "register", () => register(screen, { msisdn, code: form.elements.code.value }));
  onSubmit(form, async ({ code, pin }) => {
    try {
      session.open((await post("/v1/auth/payer-sessions", { msisdn, code, pin })).token);
    } catch (error) {
      if (error.code !== "not_registered") throw error;
      register(screen, { msisdn, code, unknown: true });
    }
  });
}

function register(screen, known) {
  const { msisdn } = known;
  const form = screen.show(view("register", known)).querySelector("form");
  onClick(form, "restart", () => askNumber(screen, msisdn));
  onSubmit(form, async ({ code, name, pin, again }) => {
    if (pin !== again)
      throw new Problem({ code: "pins_differ", message: t("The two PINs are not the same.") });
    session.open(
      (await post("/v1/auth/registrations", { msisdn, code, name, pin, language: LANGUAGE })).token,
    );
  });
}
