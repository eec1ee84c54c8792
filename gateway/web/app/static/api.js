// The payer API, and this browser's session with it.

import { t } from "./words.js";

const TOKEN = "dialpay.token";
const PATIENCE_MS = 30_000;

const UNCONFIRMED = t(
  "No answer came, so this is not confirmed. It is safe to send it again from here.",
);
// The API words a payment's outcome for the payer, and other refusals only for programmers.
const WORDING = {
  invalid_code: t("The code is wrong, used or expired."),
  wrong_pin: t("The PIN is wrong."),
  pin_locked: t("Your PIN is locked. Try later, or contact customer care."),
  invalid_pin: t("A PIN is 4 to 6 digits."),
  weak_pin: t("That PIN is easy to guess. Avoid runs, repeats, years and your own number."),
  insufficient_funds: t("Your balance is too low."),
  source_unavailable: t("That cannot pay this amount."),
  idempotency_key_reused: t(
    "Your earlier try went through. Check it in History before you send another.",
  ),
};

export class Problem extends Error {
  constructor({ code, category, message, detail, tries_left }) {
    const tries =
      tries_left === undefined ? "" : ` ${t("Tries left: {tries_left}.", { tries_left })}`;
    super(message ?? (category === "unknown" ? UNCONFIRMED : (WORDING[code] ?? detail) + tries));
    Object.assign(this, { code, category });
  }
}

export const session = {
  get token() {
    return localStorage.getItem(TOKEN);
  },
  open(token) {
    localStorage.setItem(TOKEN, token);
    dispatchEvent(new Event("session"));
  },
  close() {
    localStorage.removeItem(TOKEN);
    dispatchEvent(new Event("session"));
  },
};

addEventListener("storage", ({ key }) => key === TOKEN && dispatchEvent(new Event("session")));

async function call(method, path, body, key) {
  const { token } = session;
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (key) headers["Idempotency-Key"] = key;
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
  let response, answer;
  try {
    response = await fetch(path, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: patience.signal,
    });
    const text = await response.text();
    answer = text ? JSON.parse(text) : null;
    if (response.ok) return answer;
  } catch {
    // A cut connection, or a proxy's own error page: handled below, with no answer.
  } finally {
    clearTimeout(timer);
  }
  if (answer?.code === "unauthenticated" && session.token === token) session.close();
  if (answer?.code) throw new Problem(answer);
  throw new Problem(
    method === "GET"
      ? {
          code: "offline",
          category: "retryable",
          message: t("Check your connection and try again."),
        }
      : { code: "offline", category: "unknown" },
  );
}

export const get = (path) => call("GET", path);
export const post = (path, body = {}, key) => call("POST", path, body, key);
export const remove = (path) => call("DELETE", path);
