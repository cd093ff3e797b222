// Between forms and JSON. A control's name is its field's path, such as "endpoint.url".
import { element, find, findAll, sentence } from "./dom.js";

const ESCAPES = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const UNESCAPES = Object.fromEntries(Object.entries(ESCAPES).map((pair) => pair.reverse()));
const toEscaped = (text) => text.replace(/[\\\n\r\t]/g, (found) => ESCAPES[found]);
const fromEscaped = (text) => text.replace(/\\[\\nrt]/g, (found) => UNESCAPES[found]);

const controlsOf = (root) => findAll("[name]:not(:disabled)", root);

// Undefined where it is left blank, so that the server's default applies.
function read(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.dataset.kind === "escaped") return fromEscaped(control.value);
  if (control.dataset.kind === "lines")
    return control.value.split("\n").filter(Boolean).map(fromEscaped);
  // The server names the fault in a number that the browser could not read.
  if (control.validity.badInput) return "not a number";
  if (control.value.trim() === "") return undefined;
  return control.type === "number" ? control.valueAsNumber : control.value;
}

function write(control, value) {
  if (control.type === "checkbox") {
    control.checked = Array.isArray(value) ? value.includes(control.value) : value;
  } else if (control.dataset.kind === "lines") {
    control.value = value.map(toEscaped).join("\n");
  } else if (typeof value === "object") {
    control.value = JSON.stringify(value);
  } else {
    control.value = control.dataset.kind === "escaped" ? toEscaped(value) : value;
  }
}

// Controls of the kind "item" that share a name make a list.
export function readForm(form) {
  const body = {};
  for (const control of controlsOf(form).filter((control) => control.type !== "radio")) {
    const path = control.name.split(".");
    const name = path.pop();
    let owner = body;
    for (const step of path) {
      owner[step] ??= {};
      owner = owner[step];
    }
    if (control.dataset.kind === "item") {
      owner[name] = [...(owner[name] ?? []), ...(read(control) ? [control.value] : [])];
    } else {
      owner[name] = read(control);
    }
  }
  return body;
}

// Controls that `body` says nothing of stay as they are.
export function fillForm(form, body) {
  for (const control of findAll("[name]", form)) {
    const value = control.name.split(".").reduce((owner, step) => owner?.[step], body);
    if (value !== undefined && value !== null) write(control, value);
  }
}

export function clearComplaints(form) {
  for (const complaint of findAll(".complaint, [data-slot=failure] > *", form)) complaint.remove();
  for (const control of findAll("[aria-invalid]", form)) {
    control.ariaInvalid = null;
    control.removeAttribute("aria-errormessage");
  }
}

function complain(control, message) {
  const complaint = element("p", "complaint", sentence(message));
  complaint.id = `complaint-${findAll(".complaint").length}`;
  control.closest(".field").append(complaint);
  control.ariaInvalid = "true";
  control.setAttribute("aria-errormessage", complaint.id);
  control.closest("details")?.setAttribute("open", "");
}

// The server lists faults as "field: complaint", one a line. Each goes beside its field. Returns
// the text of those that have none.
export function placeComplaints(form, error) {
  clearComplaints(form);
  const listed = error.message.match(/^invalid [\w ]+(?:, \d+ problems)?:\s+(.*)$/s);
  if (!listed) return sentence(error.message);
  const homeless = [];
  for (const line of listed[1].split("\n  ")) {
    const [, name, message] = line.match(/^([\w.]+): (.*)$/s) ?? [];
    const control = controlsOf(form).find((control) => control.name === name);
    if (control?.closest(".field")) complain(control, message);
    else homeless.push(sentence(line));
  }
  return homeless.join("\n");
}

// For a form that was sent and refused.
export function showRefusal(form, error) {
  const rest = placeComplaints(form, error);
  if (rest) find("[data-slot=failure]", form).append(element("p", "notice danger verbatim", rest));
  find("[aria-invalid]", form)?.focus();
}
