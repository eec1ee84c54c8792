// The payer's own payment links, and paying someone else's from the wallet.

import { get, post } from "./api.js";
import { fetchList, filled, onClick, onSubmit, view } from "./views.js";
import { moment, money, nameOf, t } from "./words.js";

const LINKS = "/v1/payer/payment-links";
const OPEN = ["active", "processing"];
const CLOSED = {
  processing: t("Someone is paying this link now. Look again in a minute."),
  paid: t("This link has been paid. There is nothing more to pay."),
  deactivated: t("This link has been closed. Ask for a new one."),
  expired: t("This link has expired. Ask for a new one."),
};

const price = (link) => (link.amount ? money(link) : t("Any amount"));

const toLine = (link) => ({
  href: `#/links/${link.id}`,
  title: link.description || t("Payment link"),
  detail: moment(link.created_at),
  figure: price(link),
  badge: nameOf(link.status),
  tone: link.status,
});

export async function showLinks(screen) {
  const root = view("links");
  root.append(await fetchList(`${LINKS}?limit=30`, toLine, t("You have made no links yet.")));
  screen.show(root);
}

export function showNewLink(screen) {
  const root = screen.show(view("new-link", screen.payer));
  onSubmit(root.querySelector("form"), async ({ amount, description, reusable, lifetime }, key) => {
    const terms = filled({ amount, description, expires_in: lifetime && Number(lifetime) });
    const link = await post(LINKS, { ...terms, single_use: !reusable }, key);
    screen.go(`/links/${link.id}`);
  });
}

function drawLink(screen, link) {
  const root = view("link", {
    ...link,
    // As a path, so that it also loads when the app was opened under another of the host's names.
    qr: new URL(link.qr_url).pathname,
    price: price(link),
    state: nameOf(link.status),
    open: OPEN.includes(link.status),
    closed: !OPEN.includes(link.status),
    tone: link.status === "paid" && "good",
    use: link.single_use ? t("Can be paid once") : t("Can be paid many times"),
    expires: link.expires_at && moment(link.expires_at),
    shareLabel: navigator.share ? t("Share") : t("Copy link"),
  });
  onClick(root, "share", async ({ target }) => {
    if (navigator.share) return navigator.share({ url: link.url }).catch(() => {});
    const copied = await navigator.clipboard.writeText(link.url).then(
      () => true,
      () => false,
    );
    target.textContent = copied ? t("Copied") : t("Copy it by hand");
  });
  onSubmit(root.querySelector("form"), async () => {
    if (confirm(t("Deactivate this link? It cannot be opened again."))) {
      drawLink(screen, await post(`${LINKS}/${link.id}/deactivate`));
    }
  });
  screen.show(root);
  screen.refresh = null;
  if (!OPEN.includes(link.status)) return;
  const refresh = (screen.refresh = async () => {
    const now = await get(`${LINKS}/${link.id}`);
    if (screen.refresh === refresh && now.status !== link.status) drawLink(screen, now);
  });
}

export const showLink = async (screen, id) => drawLink(screen, await get(`${LINKS}/${id}`));

export async function showCheckout(screen, code) {
  const link = await get(`/v1/checkouts/${code}`);
  if (link.status !== "active")
    return screen.show(view("ending", { title: t("Nothing to pay"), text: CLOSED[link.status] }));
  const values = {
    ...link,
    payee: link.payee_name,
    price: link.amount && money(link),
    chosen: !link.amount,
    page: `/l/${code}`,
  };
  onSubmit(
    screen.show(view("checkout", values)).querySelector("form"),
    async ({ amount, pin }, key) => {
      const payment = await post(
        `/v1/payer/checkouts/${code}/payments`,
        { amount: link.amount ?? amount, pin },
        key,
      );
      screen.go(`/requests/${payment.id}`);
    },
  );
}
