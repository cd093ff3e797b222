"""libllama_driver.py GGUF THREADS: times requests on libllama, with the prompt read only once.

Runs in a Python that has llama-cpp-python. Each line of input is a request, and each line of
output its timings. The first request is tried with flash attention on and off; the faster stays.
"""

import json
import sys
import time
from typing import Any

import llama_cpp as llama

MAX_TOKENS = 2048
MAX_CANDIDATES = 8

Entry = tuple[int, int, int, bool]  # token, position, sequence, whether its logits are wanted


class Context:
    def __init__(self, model: Any, threads: int, flash_attention: bool) -> None:
        settings = llama.llama_context_default_params()
        settings.n_ctx = settings.n_batch = MAX_TOKENS
        settings.n_seq_max = MAX_CANDIDATES
        settings.n_threads = settings.n_threads_batch = threads
        settings.kv_unified = True
        settings.flash_attn_type = int(flash_attention)
        self.context = llama.llama_init_from_model(model, settings)
        self.batch = llama.llama_batch_init(MAX_TOKENS, 0, 1)
        self.sampler = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        llama.llama_sampler_chain_add(self.sampler, llama.llama_sampler_init_top_k(40))
        llama.llama_sampler_chain_add(self.sampler, llama.llama_sampler_init_dist(1))

    def decode(self, entries: list[Entry]) -> None:
        self.batch.n_tokens = len(entries)
        for index, (token, position, sequence, wanted) in enumerate(entries):
            self.batch.token[index], self.batch.pos[index] = token, position
            self.batch.n_seq_id[index], self.batch.seq_id[index][0] = 1, sequence
            self.batch.logits[index] = wanted
        if status := llama.llama_decode(self.context, self.batch):
            raise RuntimeError(f"llama_decode returned {status}")

    def sample(self, row: int) -> int:
        return int(llama.llama_sampler_sample(self.sampler, self.context, row))

    def time(self, request: dict[str, Any]) -> dict[str, float]:
        """Generates the candidates or, with `given`, reads them as a reward model would."""
        prompt, candidates = request["prompt"], range(request["candidates"])
        end = len(prompt) + request["reply_tokens"]
        memory = llama.llama_get_memory(self.context)
        llama.llama_memory_clear(memory, False)

        start = time.perf_counter()
        self.decode([(token, i, 0, i == len(prompt) - 1) for i, token in enumerate(prompt)])
        for candidate in candidates[1:]:
            llama.llama_memory_seq_cp(memory, 0, candidate, -1, -1)
        prefilled = time.perf_counter()
        if request.get("given"):
            positions = range(len(prompt), end)
            self.decode([(300 + c + i, i, c, i == end - 1) for c in candidates for i in positions])
        else:
            tokens = [self.sample(-1) for _ in candidates]
            for position in range(len(prompt), end - 1):
                self.decode([(tokens[c], position, c, True) for c in candidates])
                tokens = [self.sample(c) for c in candidates]
        done = time.perf_counter()
        return {"prefill": prefilled - start, "decode": done - prefilled, "total": done - start}


def main(gguf: str, threads: int) -> None:
    llama.llama_backend_init()
    model = llama.llama_model_load_from_file(gguf.encode(), llama.llama_model_default_params())
    if not model:
        raise RuntimeError(f"libllama cannot load {gguf}")
    print(json.dumps(llama.llama_print_system_info().decode()), flush=True)

    contexts = [Context(model, threads, flash) for flash in (False, True)]
    for line in sys.stdin:
        request = json.loads(line)
        tries = [(context.time(request), context) for context in contexts]
        timings, fastest = min(tries, key=lambda tried: tried[0]["total"])
        contexts = [fastest]
        print(json.dumps(timings), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
