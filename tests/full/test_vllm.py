"""A real vLLM on the CPU. It takes most of a minute to start, so the tests share what they can."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e import test_request_fields as fields
from tests.e2e import test_worker_endpoint as contract
from tests.e2e import test_worker_generation as generation
from tests.support import vllm
from tests.support.paddock import wait_until
from tests.support.processes import command_line, descendants, is_running
from tests.support.tiny_models import write_model

# In 32 bits, what else is in a batch cannot tip a seeded draw.
EXACT = "--vllm-arg=--dtype=float32"
PROMPT = {"prompt": "how good is the day " * 60, "max_tokens": 8}

forced = generation.forced


@pytest.fixture(scope="module")
def source(module_paddock):
    """It has the usual tiny model's tokenizer, and the smallest heads that vLLM takes."""
    return write_model(module_paddock.folder / "source", head_dim=32)


@pytest.fixture(scope="module")
def artifact(module_paddock, source):
    module_paddock.run("quantize", source, "-o", "tiny", "--profile=f16", "--engine=vllm")
    return module_paddock.folder / "tiny"


@pytest.fixture(scope="module")
def worker(module_paddock, artifact):
    return vllm.worker(module_paddock, artifact, EXACT)


@pytest.fixture(scope="module")
def native(module_paddock, source):
    module_paddock.run("quantize", source, "-o", "native", "--profile=f16")
    return module_paddock.worker("native", "--kv-type=f32")


test_ranking = contract.test_every_generator_ranks_seeded_candidates
test_streams = contract.test_every_generator_streams_its_plain_reply_and_honours_each_stop
test_truncation = contract.test_every_generator_drops_the_oldest_messages_to_fit
test_stops = generation.test_a_stream_and_a_plain_reply_hold_the_same_text
test_ignore_eos = generation.test_ignore_eos_writes_past_the_end_token
test_seeds = generation.test_a_seed_gives_different_candidates_and_the_same_ones_again
test_wide_seeds = generation.test_a_seed_may_be_any_64_bits_signed_or_not
test_blanks = generation.test_an_empty_candidate_never_beats_one_with_text
test_best_of = generation.test_best_of_returns_the_likeliest_and_counts_every_candidate
test_raw_logprobs = generation.test_logprobs_are_taken_before_temperature_bias_and_penalties
test_usage = generation.test_usage_ends_a_stream_only_when_asked
test_context = generation.test_a_chat_is_cut_to_fit_and_a_reply_stops_at_the_end_of_the_context
test_token_prompts = generation.test_a_prompt_of_token_ids_is_the_same_as_its_text
test_schemas = fields.test_every_reply_of_a_model_that_knows_no_json_fits_the_schema
test_thought_budget = fields.test_a_thought_that_was_begun_is_closed_when_its_budget_is_spent
test_echo = fields.test_echo_scores_each_token_of_the_prompt_as_if_it_had_been_written


def own_metric(worker, name):
    lines = vllm.own_api(worker.process.pid).get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"vllm:{name}{{"))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"repetition_penalty": 1.5},
        {"presence_penalty": 1.5},
        {"frequency_penalty": -0.5},
        {"logit_bias": {"70": 3, "71": 3}, "repetition_penalty": 1.2, "frequency_penalty": 0.4},
    ],
)
def test_penalties_and_biases_choose_the_same_tokens_as_natively(worker, native, params):
    body = {"prompt": "hello you", "temperature": 0, "max_tokens": 24, "n": 2} | params
    assert generation.texts(worker, body) == generation.texts(native, body)


def test_without_rounded_activations_every_greedy_logprob_is_the_native_engines(worker, native):
    body = PROMPT | {"temperature": 0, "max_tokens": 64, "logprobs": 0}
    ours, theirs = (
        each.post("/v1/completions", body)["choices"][0]["logprobs"] for each in (native, worker)
    )
    assert theirs["tokens"] == ours["tokens"]
    assert theirs["token_logprobs"] == pytest.approx(ours["token_logprobs"], abs=0.01)


@pytest.mark.parametrize(
    "params",
    [
        {"top_k": 3},
        {"top_k": 8, "top_p": 0.6, "temperature": 2},
        {"top_k": 0, "min_p": 0.4, "temperature": 2},
        {"top_k": 0, "top_p": 0.3},
    ],
)
def test_cutoffs_leave_the_same_tokens_as_natively(worker, native, params):
    """Each leaves so few that all of them are drawn."""

    def drawn(service):
        body = {"prompt": "hello you", "max_tokens": 1, "n": 64} | params
        return {text for s in range(4) for text in generation.texts(service, body | {"seed": s})}

    assert drawn(worker) == drawn(native)
    assert len(drawn(native)) > 1


def test_seeded_prompts_that_overfill_a_usual_step_do_not_crash_it(worker):
    def ask(seed):
        body = {"prompt": [seed + 70] * 1500, "seed": seed, "max_tokens": 2, "top_k": 40}
        return worker.post("/v1/completions", body)["usage"]["completion_tokens"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(8))) == [2] * 8


def test_a_tenant_finds_its_own_prompts_in_the_cache_and_no_others(worker):
    def cached(tenant, **fields):
        headers = {"X-Paddock-Tenant": tenant}
        reply = worker.http.post("/v1/completions", json=PROMPT | fields, headers=headers).json()
        return reply["usage"]["prompt_tokens_details"]["cached_tokens"] > 0

    assert [cached("ann"), cached("ann"), cached("bob")] == [False, True, False]
    assert not cached("ann", cache_prompt=False)


def test_vllm_asks_for_a_key_and_listens_on_no_port_beyond_loopback(worker):
    assert vllm.own_api(worker.process.pid).get("/v1/models").status_code == 401
    processes = descendants(worker.process.pid)
    held = {os.path.realpath(fd) for each in processes for fd in Path(f"/proc/{each}/fd").iterdir()}
    inodes = {path.rpartition("[")[2].rstrip("]") for path in held if "socket:" in path}
    assert inodes
    for table in ("tcp", "tcp6"):
        for row in map(str.split, Path(f"/proc/net/{table}").read_text().splitlines()[1:]):
            if row[9] in inodes:
                assert row[1].split(":")[0].endswith(("0100007F", "01000000")), row


def test_vllm_stops_writing_when_the_client_hangs_up_or_every_candidate_has_stopped(worker):
    body = {"prompt": "hello", "max_tokens": 2000, "top_k": 40, "seed": 1}
    whole = generation.texts(worker, body | {"max_tokens": 8})[0]
    before = own_metric(worker, "request_success_total")
    with worker.http.stream("POST", "/v1/completions", json=body | {"stream": True}) as response:
        next(response.iter_lines())
    # Several tokens long, so that vLLM cannot be told of it.
    assert generation.texts(worker, body | {"stop": whole}) == [""]
    wait_until(lambda: own_metric(worker, "num_requests_running") == 0, "vLLM to stop")
    assert own_metric(worker, "request_success_total") == before


def test_a_vllm_whose_engine_is_killed_while_answering_takes_its_worker_along(worker):
    """It is the last to use the shared worker."""
    processes = descendants(worker.process.pid)
    body = {"prompt": "hello", "max_tokens": 2000, "n": 64, "top_k": 40, "stream": True}
    with worker.http.stream("POST", "/v1/completions", json=body) as response:
        lines = response.iter_lines()
        next(lines)
        os.kill(next(p for p in processes if "EngineCore" in command_line(p)), signal.SIGKILL)
        last = [line for line in lines if line][-1]
    assert (
        "vLLM's engine process died" in json.loads(last.removeprefix("data: "))["error"]["message"]
    )
    assert worker.process.wait(60) != 0
    wait_until(lambda: not any(map(is_running, processes)), "vLLM's processes to end")


def test_a_worker_that_is_killed_while_vllm_loads_leaves_no_process(paddock, artifact):
    process = paddock.start(
        "worker", artifact, "--port=0", *vllm.worker_flags(), env=vllm.ENVIRONMENT
    )

    def with_engine():
        assert process.poll() is None
        found = descendants(process.pid)
        return any("spawn_main" in command_line(each) for each in found) and found

    processes = wait_until(with_engine, "vLLM's engine process", vllm.START_SECONDS)
    process.kill()
    wait_until(lambda: not any(map(is_running, processes)), "vLLM's processes to end")


def test_a_shape_that_vllm_has_no_kernel_for_is_refused_at_the_start(paddock, tiny_model):
    paddock.run("quantize", tiny_model, "-o", "narrow", "--profile=f16", "--engine=vllm")
    words = ["worker", "narrow", "--port=0", *vllm.worker_flags()]
    assert "head_dim=16" in paddock.refusal(*words, env=vllm.ENVIRONMENT)


def test_a_vllm_that_is_killed_while_loading_is_named_as_the_cause(paddock, artifact):
    with ThreadPoolExecutor() as pool:
        words = ["worker", artifact, "--port=0", *vllm.worker_flags()]
        message = pool.submit(paddock.refusal, *words, status=None)

        def loading():
            return [p for p in descendants(os.getpid()) if f"serve {artifact}" in command_line(p)]

        os.kill(wait_until(loading, "vLLM")[-1], signal.SIGKILL)
        assert "vLLM was killed by signal 9 while loading" in message.result()
