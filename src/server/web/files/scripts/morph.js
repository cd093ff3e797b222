// Makes an element equal to a newer copy of it by changing only what differs, so that focus,
// selection, scroll positions and open <details> stay. Children with an id are matched by it.
// An element with data-keep is left alone.

// These record what the reader, or a script, has done.
const OWN_ATTRIBUTES = new Set(["open", "aria-disabled"]);

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (OWN_ATTRIBUTES.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = spare.get(keyOf(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  for (const left of [...spare.values()].flat()) left.remove();
  wanted.forEach((child, index) => {
    const there = old.childNodes[index] ?? null;
    if (there !== child) old.insertBefore(child, there);
  });
}

const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.hasAttribute("data-keep") && !old.isEqualNode(fresh)) {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

export function update(old, fresh) {
  const focused = document.activeElement;
  const refuge = focused.parentElement?.closest("[tabindex]");
  morph(old, fresh);
  if (document.activeElement === focused) return;
  (focused.isConnected ? focused : refuge)?.focus({ preventScroll: true });
}
