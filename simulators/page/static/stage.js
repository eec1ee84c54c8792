// What the page's parts share: the chosen customer, calls to the simulator, and small displays.

export const $ = (id) => document.getElementById(id);

export const stage = { cast: null, customer: null };

export async function read(request) {
  const response = await request.catch(() => {
    throw new Error("The simulator is not running.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function act(type, fields = {}) {
  const url = `/page/customers/${encodeURIComponent(stage.customer.msisdn)}`;
  try {
    return await read(fetch(url, { method: "POST", body: JSON.stringify({ type, ...fields }) }));
  } finally {
    if (type !== "Look" && type !== "Read") dispatchEvent(new Event("acted"));
  }
}

// Runs one piece of work at a time for a form, and shows its refusal there.
export async function attempt(form, work) {
  if (form.hasAttribute("aria-busy")) return;
  const fault = form.querySelector(".fault");
  form.setAttribute("aria-busy", "true");
  fault.textContent = "";
  try {
    await work(Object.fromEntries(new FormData(form)));
  } catch (error) {
    fault.textContent = error.message;
  } finally {
    form.removeAttribute("aria-busy");
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, work);
  });
}

// Strings among `children` become text, never markup.
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// An unchanged part is left alone, so that it keeps its focus and is not read aloud again.
export function put(id, ...children) {
  const draft = element("div", "", ...children);
  if (draft.innerHTML !== $(id).innerHTML) $(id).replaceChildren(...draft.childNodes);
}

export function lightUp(device) {
  device.classList.remove("lit");
  requestAnimationFrame(() => requestAnimationFrame(() => device.classList.add("lit")));
}

export const grouped = (amount) => amount.replace(/\B(?=(\d{3})+(?!\d))/g, ",");
export const money = ({ amount, currency }) => `${currency}\u00a0${grouped(amount)}`;
export const time = (at) => new Date(at).toLocaleTimeString("en-GB");
export const WHERE = { app: "in the app", ussd: "by USSD" };
