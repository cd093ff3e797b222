// What every page does. Templates ask for it by attributes:
//   <button data-call="POST /path" data-confirm="Sure?" data-done="Done.">
//   <form data-call="PUT /aliases/{name}">   sends its fields, and then tells of it by a "sent" event
//   <a data-stay>, <form data-stay>          change the address's query without loading anew
import { call } from "./api.js";
import { announce, find, on, slot, whileBusy } from "./dom.js";
import { clearComplaints, readForm, showRefusal } from "./forms.js";
import { keepLive, refresh, stayAt } from "./live.js";

function confirmed(button) {
  if (!button.dataset.confirm) return true;
  const dialog = find("#confirm");
  slot(dialog, "question").textContent = button.dataset.confirm;
  slot(dialog, "yes").textContent = button.textContent;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

on("click", "button[data-call]", (button) =>
  whileBusy(button, async () => {
    const { call: route, done } = button.dataset;
    if (!(await confirmed(button))) return;
    try {
      await call(...route.split(" "));
      announce(done);
    } catch (error) {
      announce(error.message, "danger");
    }
    await refresh();
  }),
);

// Moves a field from the body into the route's path.
function takeSegment(body, name) {
  const value = body[name];
  if (value === undefined) throw new Error(`invalid form: ${name}: is required`);
  delete body[name];
  return encodeURIComponent(value);
}

on("submit", "form[data-call]", (form, event) => {
  event.preventDefault();
  whileBusy(find("button", form), async () => {
    const body = readForm(form);
    try {
      const route = form.dataset.call.replace(/{(\w+)}/g, (_, name) => takeSegment(body, name));
      const reply = await call(...route.split(" "), body);
      clearComplaints(form);
      form.reset();
      announce(form.dataset.done);
      form.dispatchEvent(new CustomEvent("sent", { detail: reply, bubbles: true }));
      await refresh();
    } catch (error) {
      showRefusal(form, error);
    }
  });
});

on("click", "a[data-stay]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  stayAt(link.href);
});

let typing;

function applyFilters(form) {
  const address = new URL(location.href);
  address.searchParams.delete("page");
  for (const [name, value] of Object.entries(readForm(form))) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  stayAt(address);
}

on("submit", "form[data-stay]", (_, event) => event.preventDefault());
on("input", "form[data-stay]", (form) => {
  clearTimeout(typing);
  typing = setTimeout(applyFilters, 200, form);
});

on("click", "#theme", () => {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (dataset.theme === "system" ? system : dataset.theme) === "dark" ? "light" : "dark";
  dataset.theme = other === system ? "system" : other;
  localStorage.setItem("theme", dataset.theme);
});

on("click", "#sign-out", async (button) => {
  if (!(await confirmed(button))) return;
  try {
    await call("DELETE", "/ui/session");
    location.assign("/ui/sign-in");
  } catch (error) {
    announce(error.message, "danger");
  }
});

keepLive();
