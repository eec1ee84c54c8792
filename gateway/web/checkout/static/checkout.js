// The server makes every repeat harmless. This script only adds the card provider's own fields,
// 3-D Secure, and a page that follows its payment.
const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function loadProvider({ script, key }) {
  return new Promise((resolve, reject) => {
    const tag = Object.assign(document.createElement("script"), { src: script });
    tag.onload = () => resolve(window.Stripe(key));
    tag.onerror = reject;
    document.head.append(tag);
  });
}

// Nothing is fetched from the card provider until the payer chooses to type a card.
function takeCards(form, box) {
  const problem = byId("card-error");
  const typing = () => form.elements.method.value === "new_card";
  let opening;

  async function open() {
    const stripe = await loadProvider(box.dataset);
    const card = stripe.elements().create("card", { style: { base: { fontSize: "16px" } } });
    card.on("change", ({ error }) => (problem.textContent = error?.message ?? ""));
    card.mount("#card-fields");
    return { stripe, card };
  }

  function fields() {
    opening ??= open().catch(() => {
      opening = undefined;
      problem.textContent = box.dataset.down;
    });
    return opening;
  }

  function reveal() {
    box.hidden = !typing();
    if (typing()) fields();
  }

  form.addEventListener("change", reveal);
  reveal();
  return async () => {
    if (!typing()) return true;
    const { stripe, card } = (await fields()) ?? {};
    if (!stripe) return false;
    const { paymentMethod, error } = await stripe.createPaymentMethod({ type: "card", card });
    if (error) {
      problem.textContent = error.message;
      card.focus();
      return false;
    }
    form.elements.payment_method.value = paymentMethod.id;
    return true;
  };
}

async function authenticate(form, path) {
  const stripe = await loadProvider(form.dataset);
  // It throws if the challenge ended before a reload. Either way the server asks the provider.
  await stripe.handleNextAction({ clientSecret: form.dataset.secret }).catch(() => {});
  await fetch(`${path}/authenticated`, { method: "POST", body: new URLSearchParams(new FormData(form)) });
}

async function follow({ path, state }) {
  for (let wait = 300; ; wait = Math.min(wait * 1.3, state === "unknown" ? 15000 : 2500)) {
    await pause(wait);
    try {
      const reply = await fetch(`${path}/state`);
      if (reply.ok && (await reply.text()) !== state) return location.reload();
    } catch {
      // The connection will come back.
    }
  }
}

const checkout = byId("checkout");
const prepare = byId("new-card") ? takeCards(checkout, byId("new-card")) : async () => true;

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.hasAttribute("aria-busy")) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  // If the answer never comes, the payer may send the form again.
  setTimeout(() => form.removeAttribute("aria-busy"), 10000);
  if (form !== checkout) return;
  event.preventDefault();
  if (await prepare()) form.submit();
  else form.removeAttribute("aria-busy");
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

byId("print")?.addEventListener("click", () => print());
if (byId("waiting")) follow(byId("waiting").dataset);
if (byId("authenticate")) authenticate(byId("authenticate"), byId("waiting").dataset.path);
