// The API key, which this tab alone remembers.

import { byId } from "./dom.js";

const NAME = "cospace-key";
let asking = null;

export const currentKey = () => sessionStorage.getItem(NAME);

// Requests that were refused together share one question.
export async function replaceKey(refused) {
  if (refused === currentKey()) await (asking ??= ask(refused !== null));
}

function ask(again) {
  const dialog = byId("key-dialog");
  const form = dialog.querySelector("form");
  byId("key-hint").textContent = again
    ? "That key was refused. Try again."
    : "It is the value of COSPACE_API_KEY, and is forgotten when you close this tab.";
  form.reset();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(NAME, form.key.value.trim());
      asking = null;
      dialog.close();
      resolve();
    };
  });
}
