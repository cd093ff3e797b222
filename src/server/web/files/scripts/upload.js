// Sends a model's folder from the browser's machine, as `paddock submit FOLDER` does.
import { call } from "./api.js";

const WANTED = /^[^.].*\.(safetensors|json|jinja)$|^(merges\.txt|vocab\.txt|tokenizer\.model.*)$/;

function modelFiles(chosen) {
  const files = chosen.filter(
    (file) => file.webkitRelativePath.split("/").length === 2 && WANTED.test(file.name),
  );
  const hasShards = files.some((file) => file.name === "model.safetensors.index.json");
  return files.filter((file) => !(hasShards && file.name.startsWith("consolidated")));
}

// What is not sent, and might be the model that was meant.
export function otherModels(chosen) {
  const sent = new Set(modelFiles(chosen));
  const names = chosen
    .filter((file) => !sent.has(file) && /^[^.].*\.safetensors$/.test(file.name))
    .map((file) => file.webkitRelativePath.split("/")[1]);
  return [...new Set(names)].sort().join(", ");
}

// Resolves to the fields that name the upload in a submission.
export async function uploadFolder(chosen, onProgress, signal) {
  const files = modelFiles(chosen);
  const others = otherModels(chosen);
  if (others && !files.some((file) => file.name.endsWith(".safetensors"))) {
    throw new Error(`that folder has models only in subfolders (${others}); choose one of them`);
  }
  if (files.length === 0) {
    throw new Error("that folder holds no model; expected config.json and .safetensors files");
  }
  const { upload_id } = await call("POST", "/uploads");
  try {
    for (const [index, file] of files.entries()) {
      onProgress(`Sending ${file.name}, file ${index + 1} of ${files.length}…`);
      await call("PUT", `/uploads/${upload_id}/${encodeURIComponent(file.name)}`, file, signal);
    }
  } catch (error) {
    // Half a folder would count against the quota for a day.
    await call("DELETE", `/uploads/${upload_id}`).catch(() => {});
    throw error;
  }
  return { upload: upload_id, model_repo: files[0].webkitRelativePath.split("/")[0] };
}
