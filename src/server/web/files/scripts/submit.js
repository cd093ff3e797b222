import { call } from "./api.js";
import { element, find, findAll, on, sentence, slot, whileBusy } from "./dom.js";
import { clearComplaints, fillForm, placeComplaints, readForm, showRefusal } from "./forms.js";
import { otherModels, uploadFolder } from "./upload.js";

const form = find("#submission");
const preview = find("#preview");
const { elements } = form;
const formatters = JSON.parse(form.dataset.formatters);
const original = JSON.parse(form.dataset.submission);
const FORMATTERS = ["formatter", "reward_formatter"];
const stoppingWords = elements["generation_params.stopping_words"];

function enable(part, isOn) {
  part.hidden = !isOn;
  part.disabled = !isOn;
}

// Leaves on only those controls that go with the choices made.
function arrange() {
  for (const part of findAll("[data-kinds]", form)) {
    enable(part, part.dataset.kinds.split(" ").includes(elements.kind.value));
  }
  for (const name of FORMATTERS) {
    const preset = elements[`${name}.preset`].value;
    enable(find(`#${name}-options`), preset !== "");
    enable(find(`#${name}-templates`), preset !== "" && preset !== "model");
  }
  enable(stoppingWords.closest("fieldset"), find("#own-stopping-words").checked);
}

function readSubmission() {
  const body = readForm(form);
  if (elements.kind.value === "blend") {
    const weightOf = (id) => document.getElementById(`weight-${id}`).valueAsNumber;
    return { submissions: [], ...body, weights: body.submissions?.map(weightOf) };
  }
  for (const name of FORMATTERS) {
    if (!body[name].preset) delete body[name];
    else if (body[name].preset === "own") delete body[name].preset;
  }
  // No control shows them, and each binds only the source that it names.
  return { ...body, pins: original.pins };
}

function fillSubmission(submission) {
  fillForm(form, submission);
  elements.kind.value = submission.submissions
    ? "blend"
    : submission.endpoint
      ? "endpoint"
      : "basic";
  for (const name of FORMATTERS) {
    if (submission[name]) elements[`${name}.preset`].value = submission[name].preset ?? "own";
  }
  find("#own-stopping-words").checked = Boolean(submission.generation_params?.stopping_words);
  for (const [index, id] of (submission.submissions ?? []).entries()) {
    const weight = document.getElementById(`weight-${id}`);
    if (weight) weight.value = submission.weights[index];
  }
}

function showPreview({ status, model_input, warnings = [], failure }) {
  const notice = (tone) => (text) => element("p", `notice verbatim ${tone}`, sentence(text));
  preview.ariaBusy = null;
  slot(preview, "status").textContent = status;
  slot(preview, "prompt").textContent = model_input ?? "";
  slot(preview, "prompt").hidden = !model_input;
  slot(preview, "notices").replaceChildren(
    ...(failure ? [failure] : []).map(notice("danger")),
    ...warnings.map(notice("warning")),
  );
}

function describeLength({ prompt_tokens, model_input, submission }) {
  if (model_input === null)
    return "The prompt depends on the model's tokenizer, which is out of reach.";
  if (prompt_tokens === null)
    return "For a sample chat. Without a tokenizer, its tokens are not counted.";
  return `For a sample chat: ${prompt_tokens} of at most ${submission.generation_params.max_input_tokens} tokens.`;
}

let previewing;
let typing;

async function updatePreview() {
  previewing?.abort();
  previewing = new AbortController();
  const { signal } = previewing;
  const body = readSubmission();
  if (!body.model_repo && !(body.endpoint?.url && body.endpoint.model)) {
    return showPreview({ status: preview.dataset[body.submissions ? "blend" : "blank"] });
  }
  preview.ariaBusy = "true";
  slot(preview, "status").textContent = "Checking…";
  try {
    const found = await call("POST", "/models/preview", body, signal);
    clearComplaints(form);
    showPreview({ ...found, status: describeLength(found) });
  } catch (error) {
    if (signal.aborted) return;
    const failure = placeComplaints(form, error);
    showPreview({ status: failure ? "" : "Mend the marked fields to see the prompt.", failure });
  }
}

function changed() {
  arrange();
  clearTimeout(typing);
  typing = setTimeout(updatePreview, 400);
}

// What makes the server call elsewhere waits until it has been typed in full.
on("input", "#submission [name]:not([data-when-done] *)", changed);
on("change", "#submission :is([data-when-done] [name], #own-stopping-words)", changed);

// What pinned the earlier model does not fit another.
on("input", "[name=model_repo]", () => {
  abandonFolder();
  find("#folder").value = "";
  fillForm(form, { revision: "", upload: "" });
});
on("input", "[name=reward_model]", () => fillForm(form, { reward_upload: "" }));

on("change", "[name$='.preset']", (select) => {
  const { preset: _, ...templates } = formatters[select.value] ?? {};
  fillForm(form, { [select.name.split(".")[0]]: templates });
});

on("click", "[data-sampling]", (button) => {
  fillForm(form, { generation_params: JSON.parse(button.dataset.sampling) });
  changed();
});

// Ends the upload of the folder that was chosen last, and is null once that has ended.
let sending = null;

function abandonFolder() {
  sending?.abort();
  sending = null;
  find("#folder-status").textContent = "";
}

on("change", "#folder", async (input) => {
  if (input.files.length === 0) return;
  abandonFolder();
  sending = new AbortController();
  const { signal } = sending;
  const tell = (text) => {
    if (!signal.aborted) find("#folder-status").textContent = text;
  };
  // Whatever becomes of this folder, the earlier model is no longer the one that is meant.
  fillForm(form, { model_repo: "", revision: "", upload: "" });
  changed();
  try {
    const chosen = [...input.files];
    const named = await uploadFolder(chosen, tell, signal);
    if (signal.aborted) return;
    fillForm(form, named);
    const others = otherModels(chosen);
    tell(`Sent ${named.model_repo}${others ? `, without the weights in ${others}` : ""}.`);
    changed();
  } catch (error) {
    tell(sentence(error.message));
  } finally {
    if (!signal.aborted) sending = null;
  }
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(typing);
  previewing?.abort();
  whileBusy(find("#send"), async () => {
    try {
      if (sending && elements.kind.value === "basic") {
        throw new Error("the folder is still on its way; submit once it has been sent");
      }
      const path = elements.kind.value === "blend" ? "/models/submit_blend" : "/models/submit";
      const { submission_id } = await call("POST", path, readSubmission());
      location.assign(`/ui/models/${encodeURIComponent(submission_id)}`);
    } catch (error) {
      showPreview({ status: "Nothing was submitted." });
      showRefusal(form, error);
    }
  });
});

for (const name of FORMATTERS) fillForm(form, { [name]: { ...formatters.pygmalion, preset: "" } });
fillForm(form, { generation_params: { stopping_words: ["\n"] } });
fillForm(form, JSON.parse(form.dataset.defaults));
fillSubmission(original);
arrange();
updatePreview();
