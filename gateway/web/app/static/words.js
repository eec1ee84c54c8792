// Amounts, times and names as a payer reads them.

const SOURCES = { wallet: "Wallet", mpesa: "M-Pesa", momo: "MTN MoMo" };
const METHODS = { mobile_money: "Mobile money", operator_wallet: "Wallet" };

// On the digits themselves, so that no amount passes through a floating-point number.
export function money({ amount, currency }) {
  const [whole, fraction] = amount.replace("-", "").split(".");
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return `${currency}\u00a0${grouped}${fraction ? `.${fraction}` : ""}`;
}

export function moment(text, timeZone) {
  const at = new Date(text);
  const year = at.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return at.toLocaleString("en-GB", { day: "numeric", month: "short", year, hour: "2-digit", minute: "2-digit", timeZone });
}

export const day = (date) => new Date(date).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
export const sentence = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
export const sourceName = ({ name, method }) => SOURCES[name] ?? METHODS[method] ?? sentence(name);
export const cardName = ({ brand, last4 }) => `${sentence(brand)} ending ${last4}`;
