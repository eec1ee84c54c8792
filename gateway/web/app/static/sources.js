// The choice of what to pay from.

import { get } from "./api.js";
import { piece } from "./views.js";
import { cardName, sourceName } from "./words.js";

// What `path` offers, then the saved cards that a PIN can unlock.
export async function fetchSources(path) {
  const [sources, cards] = await Promise.all([get(`${path}/sources`), get("/v1/payer/cards")]);
  return [
    ...sources.data.map((source) => ({ ...source, label: sourceName(source) })),
    ...cards.data
      .filter((card) => card.usable)
      .map((card) => ({ name: card.id, method: "card", label: cardName(card) })),
  ];
}

// Returns a function that gives the present choice in the API's fields.
export function offerSources(form, sources, preferredMethod) {
  const { pin } = form.elements;
  form.querySelector("#sources").append(...sources.map((source) => piece("source", source)));
  const radios = [...form.querySelectorAll("[name=source]")];
  radios[
    Math.max(
      0,
      sources.findIndex(({ method }) => method === preferredMethod),
    )
  ].checked = true;
  const chosen = () => sources[radios.findIndex((radio) => radio.checked)];
  const follow = () => {
    const ownPrompt = chosen().method === "mobile_money";
    pin.disabled = pin.parentElement.hidden = ownPrompt;
    form.querySelector("#own-prompt").hidden = !ownPrompt;
  };
  form.addEventListener("change", follow);
  follow();
  return () => ({
    [chosen().method === "card" ? "card_id" : "source"]: chosen().name,
    pin: pin.disabled ? undefined : pin.value,
  });
}
