// Sends a model's folder from the browser's machine, as `paddock submit FOLDER` does.
import { call } from "./api.js";

const WANTED = /^[^.].*\.(safetensors|json|jinja)$|^(merges\.txt|vocab\.txt|tokenizer\.model)$/;

function modelFiles(chosen) {
  const files = chosen.filter(
    (file) => file.webkitRelativePath.split("/").length === 2 && WANTED.test(file.name),
  );
  const hasShards = files.some((file) => file.name === "model.safetensors.index.json");
  return files.filter((file) => !(hasShards && file.name.startsWith("consolidated")));
}

// Resolves to the fields that name the upload in a submission.
export async function uploadFolder(chosen, onProgress, signal) {
  const files = modelFiles(chosen);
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
