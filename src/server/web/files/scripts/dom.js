// Users' text enters a page through textContent alone; the security policy refuses HTML strings.

export const find = (selector, root = document) => root.querySelector(selector);
export const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];

export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export const slot = (root, name) => find(`[data-slot="${name}"]`, root);

// A copy of the <template> with this id, with text in the slots named.
export function stamp(id, texts = {}) {
  const copy = document.getElementById(id).content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(texts)) slot(copy, name).textContent = text;
  return copy;
}

// Also hears elements that a live update brings later.
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

// The server's messages begin in lower case and have no full stop.
export const sentence = (message) => message.charAt(0).toUpperCase() + message.slice(1);

export function announce(message, tone = "good") {
  const notice = element("p", `notice ${tone}`, sentence(message));
  find("#toast").replaceChildren(notice);
  setTimeout(() => notice.remove(), tone === "danger" ? 15_000 : 5_000);
}

// Runs `work` unless the control is at work already. A disabled control would lose the focus.
export async function whileBusy(control, work) {
  if (control.ariaDisabled === "true") return;
  control.ariaDisabled = "true";
  try {
    await work();
  } finally {
    control.ariaDisabled = null;
  }
}
