// Labels, amounts, times and names as a payer reads them.

export const LANGUAGE = document.documentElement.lang;

const CATALOGUE = JSON.parse(document.getElementById("catalogue").textContent);
const LOCALE = LANGUAGE === "en" ? "en-GB" : LANGUAGE;

export const t = (msgid, fields) =>
  (CATALOGUE[msgid] ?? msgid).replace(/\{(\w+)\}/g, (_, name) => fields[name]);

// Loads the app again in that language. Asking once is enough, even if a cached page answers.
export function useLanguage(language) {
  const search = `?language=${language}`;
  if (language !== LANGUAGE && location.search !== search) location.replace(search + location.hash);
}

// For the API's statuses, kinds of entry, methods and providers.
const NAMES = {
  active: t("Active"),
  cancelled: t("Cancelled"),
  deactivated: t("Deactivated"),
  declined: t("Declined"),
  expired: t("Expired"),
  finished: t("Finished"),
  missed: t("Missed"),
  paid: t("Paid"),
  paused: t("Paused"),
  pending: t("Waiting for you"),
  processing: t("Being paid"),
  proposed: t("Proposed"),
  skipped: t("Skipped"),
  credit: t("Paid in"),
  payout: t("Withdrawal"),
  payout_released: t("Withdrawal returned"),
  refund: t("Refund"),
  topup: t("Top-up"),
  card: t("Saved card"),
  mobile_money: t("Mobile money"),
  operator_wallet: t("Wallet"),
  wallet: t("Wallet"),
  momo: "MTN MoMo",
  mpesa: "M-Pesa",
};

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const nameOf = (code) => NAMES[code] ?? sentence(code.replaceAll("_", " "));
export const sourceName = ({ name, method }) => NAMES[name] ?? nameOf(method);
export const cardName = ({ brand, last4 }) =>
  t("{brand} ending {last4}", { brand: sentence(brand), last4 });

// On the digits themselves, so that no amount passes through a floating-point number.
export function money({ amount, currency }) {
  const [whole, fraction] = amount.replace("-", "").split(".");
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return `${currency}\u00a0${grouped}${fraction ? `.${fraction}` : ""}`;
}

export function moment(text, timeZone) {
  const at = new Date(text);
  const year = at.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return at.toLocaleString(LOCALE, {
    day: "numeric",
    month: "short",
    year,
    hour: "2-digit",
    minute: "2-digit",
    timeZone,
  });
}

export const day = (date) =>
  new Date(date).toLocaleDateString(LOCALE, { dateStyle: "medium", timeZone: "UTC" });
