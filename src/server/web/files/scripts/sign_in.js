import { call } from "./api.js";
import { find, whileBusy } from "./dom.js";
import { showRefusal } from "./forms.js";

const form = find("#sign-in");

// Where the visitor was going, if that is on this server.
function destination(home) {
  const next = URL.parse(new URLSearchParams(location.search).get("next") ?? home, location.origin);
  return next?.origin === location.origin ? next.href : home;
}

function signIn(secret) {
  return whileBusy(find("button", form), async () => {
    try {
      location.replace(destination((await call("POST", "/ui/session", { secret })).home));
    } catch (error) {
      showRefusal(form, error);
    }
  });
}

function useLink() {
  const secret = location.hash.slice(1);
  if (!secret) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn(secret);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(form.elements.secret.value);
});
addEventListener("hashchange", useLink);
useLink();
