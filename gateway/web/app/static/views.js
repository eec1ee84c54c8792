// Fills in the page's templates. Values are only ever set as text, never as markup.

import { Problem, get } from "./api.js";
import { t } from "./words.js";

const BINDINGS = {
  if: (element, value) => value || element.remove(),
  text: (element, value) => (element.textContent = value ?? ""),
  value: (element, value) => (element.value = value ?? ""),
  class: (element, value) => value && element.classList.add(value),
  href: (element, value) => value && (element.href = value),
  src: (element, value) => value && (element.src = value),
};

export function view(name, values = {}) {
  const root = document.createElement("div");
  root.className = "stack";
  root.append(document.getElementById(name).content.cloneNode(true));
  for (const [binding, apply] of Object.entries(BINDINGS)) {
    for (const element of root.querySelectorAll(`[data-${binding}]`)) {
      apply(element, values[element.dataset[binding]]);
    }
  }
  return root;
}

export const piece = (name, values) => view(name, values).firstElementChild;

// An empty field is one that the API should not be given.
export const filled = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== ""));

export function speak(text) {
  document.getElementById("spoken").textContent = text;
}

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Calls `act(fields, key)`, one at a time. Text that it returns is shown as a success.
// Once an answer has gone missing, the idempotency key stays until a call succeeds.
export function onSubmit(form, act) {
  let key = newKey();
  let unconfirmed = false;
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    const notice = form.querySelector("[data-fault]");
    const tell = (text, tone) =>
      Object.assign(notice, { textContent: text ?? "", className: `notice ${tone}` });
    const fields = Object.fromEntries(new FormData(form));
    tell("", "bad");
    form.setAttribute("aria-busy", "true");
    try {
      tell(await act(fields, key), "good");
      unconfirmed = false;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      unconfirmed ||= error.category === "unknown";
      tell(error.message, error.category === "unknown" ? "wait" : "bad");
      if (error.code.includes("pin")) {
        for (const pin of form.querySelectorAll("[type=password]")) pin.value = "";
        form.querySelector("[type=password]")?.focus();
      }
    } finally {
      if (!unconfirmed) key = newKey();
      form.removeAttribute("aria-busy");
    }
  });
}

export function onClick(root, name, act) {
  root.querySelector(`button[name=${name}]`)?.addEventListener("click", act);
}

// A list that fetches its further pages on demand. `toLine` gives the values of one line.
export function list(path, first, toLine, empty) {
  const root = piece("list", { empty });
  const more = root.querySelector("button");
  let cursor;
  const add = (page) => {
    root.querySelector("ul").append(...page.data.map((item) => piece("line", toLine(item))));
    cursor = page.next_cursor;
    more.hidden = !cursor;
  };
  add(first);
  more.addEventListener("click", async () => {
    if (more.hasAttribute("aria-busy")) return;
    more.setAttribute("aria-busy", "true");
    const page = await get(`${path}&cursor=${encodeURIComponent(cursor)}`).catch(() => null);
    more.textContent = page ? t("Show more") : t("That did not load. Try again");
    if (page) add(page);
    more.removeAttribute("aria-busy");
  });
  return root;
}

export const fetchList = async (path, toLine, empty) => list(path, await get(path), toLine, empty);
