// Shows a new key's secret or invite link, which the server gives only once.
import { announce, find, on, slot, stamp } from "./dom.js";

on("sent", "form", (_, { detail: key }) => {
  const notice = stamp("new-secret", {
    title: key.invite_path ? "The invite link" : `The key for ${key.owner}`,
  });
  const field = slot(notice, "secret");
  field.value = key.invite_path ? location.origin + key.invite_path : key.key;
  find("#secret").replaceChildren(notice);
  field.focus();
  field.select();
});

on("click", "#copy", async () => {
  const field = slot(document, "secret");
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    announce("Copied.");
  } catch {
    announce("This browser lets only you copy it. It is selected.", "info");
  }
});
