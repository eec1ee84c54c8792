// Stands in for the few Stripe.js calls that a checkout page makes. As with the real script, the
// card is typed into a frame of the provider's origin, which the page cannot read.
(() => {
  const base = new URL(document.currentScript.src);

  function openFrame(file, title, settings, onMessage) {
    const frame = document.createElement("iframe");
    frame.title = title;
    frame.src = `${new URL(file, base)}#${new URLSearchParams({ ...settings, parent: location.origin })}`;
    Object.assign(frame.style, { border: "0", display: "block", width: "100%" });
    addEventListener("message", ({ source, origin, data }) => {
      if (source === frame.contentWindow && origin === base.origin) onMessage(data);
    });
    return frame;
  }

  function cardElement(key) {
    const handlers = { ready: [], change: [], token: [] };
    const frame = openFrame("card.html", "Secure card payment input frame", { key }, (message) =>
      handlers[message.event].forEach((handler) => handler(message.detail)),
    );
    frame.style.height = "28px";
    const ready = new Promise((resolve) => handlers.ready.push(resolve));
    const tell = (message) => ready.then(() => frame.contentWindow.postMessage(message, base.origin));
    return {
      mount: (at) => (typeof at === "string" ? document.querySelector(at) : at).append(frame),
      unmount: () => frame.remove(),
      focus: () => tell("focus"),
      on(event, handler) {
        (handlers[event] ??= []).push(handler);
        return this;
      },
      _tokenise: () =>
        new Promise((resolve) => {
          handlers.token.push(resolve);
          tell("tokenise");
        }),
    };
  }

  function challenge(key, clientSecret) {
    return new Promise((resolve) => {
      const dialog = document.createElement("dialog");
      const frame = openFrame("challenge.html", "3-D Secure", { key, clientSecret }, (result) => {
        dialog.remove();
        resolve(result);
      });
      frame.style.height = "220px";
      dialog.addEventListener("cancel", (event) => event.preventDefault());
      dialog.append(frame);
      document.body.append(dialog);
      dialog.showModal();
    });
  }

  window.Stripe = (key) => ({
    elements: () => ({ create: () => cardElement(key) }),
    createPaymentMethod: ({ card }) => card._tokenise(),
    handleNextAction: ({ clientSecret }) => challenge(key, clientSecret),
  });
})();
