// Calls the same JSON routes as any client, with the session in place of a key.

async function send(method, path, body, signal) {
  let response;
  try {
    response = await fetch(path, {
      method,
      signal,
      headers: { "X-Paddock-Page": "1" },
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
  } catch (error) {
    throw signal?.aborted ? error : new Error("the server cannot be reached; try again");
  }
  if (response.ok) return response;
  const failure = await response.json().catch(() => null);
  throw new Error(failure?.error?.message ?? `the server answered ${response.status}; try again`);
}

export async function call(method, path, body, signal) {
  return (await send(method, path, body, signal)).json();
}

// Yields the events of a streamed reply.
export async function* stream(path, body, signal) {
  const response = await send("POST", path, { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("the reply broke off; try again");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      if (line === "data: [DONE]") return;
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}
