"""Starting, watching and stopping vLLM, with a script in its place that fails as it is told to."""

import json
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import scripted_vllm
from tests.support.gpus import scripted_gpus
from tests.support.paddock import wait_until
from tests.support.processes import is_running
from tests.support.tiny_models import QUICK_SUBMISSION, write_model

HELLO = {"messages": [{"role": "user", "content": "hello"}], "max_tokens": 4}
ON_VLLM = QUICK_SUBMISSION | {"engine": "vllm"}


@pytest.fixture(scope="module")
def artifact(module_paddock, tiny_model):
    module_paddock.run("quantize", tiny_model, "-o", "tiny", "--profile=f16", "--engine=vllm")
    return module_paddock.folder / "tiny"


@pytest.fixture
def seen(paddock):
    """Puts the script on the PATH, and gives what it has recorded."""
    program = scripted_vllm.install(paddock.folder / "bin")
    paddock.env["PATH"] = f"{program.parent}:{paddock.env['PATH']}"
    paddock.env["SCRIPTED_VLLM_RECORD"] = str(file := paddock.folder / "seen.jsonl")
    return lambda key: [entry for entry in scripted_vllm.records(file) if key in entry]


def last_value(arguments, flag):
    return [word.partition("=")[2] for word in arguments if word.startswith(f"{flag}=")][-1]


def await_end(start):
    wait_until(lambda: not any(map(is_running, start["ids"])), "vLLM's processes to end")


def test_vllm_is_private_silent_and_runs_no_remote_code_whatever_an_admin_adds(
    paddock, artifact, seen
):
    flags = ["--vllm-arg=--max-num-seqs=40", "--vllm-arg=--trust-remote-code"]
    worker = paddock.worker(artifact, *flags, env={"PADDOCK_KEY": "secret", "HF_TOKEN": "hf_x"})
    [start] = seen("arguments")
    arguments, env = start["arguments"], start["env"]
    assert arguments.index("--no-trust-remote-code") > arguments.index("--trust-remote-code")
    socket_folder = Path(last_value(arguments, "--uds")).parent
    assert stat.S_IMODE(socket_folder.stat().st_mode) == 0o700
    assert len(env["VLLM_API_KEY"]) >= 32
    assert env["VLLM_API_KEY"] not in " ".join(arguments)
    assert (env["VLLM_NO_USAGE_STATS"], env["VLLM_HOST_IP"]) == ("1", "127.0.0.1")
    assert not {"PADDOCK_KEY", "HF_TOKEN"} & env.keys()
    info = worker.get("/info")
    assert (info["engine"], info["max_sequences"]) == ("vllm", 30)

    assert worker.stop() == 0
    await_end(start)
    assert not socket_folder.exists()


def test_a_killed_server_leaves_no_vllm_and_the_next_clears_its_folder(paddock, tiny_model, seen):
    server = paddock.serve()
    model = server.deploy(tiny_model, **ON_VLLM)
    server.stop(signal.SIGKILL)
    [start] = seen("arguments")
    await_end(start)
    paddock.serve().post("/v1/chat/completions", HELLO | {"model": model})
    assert not Path(last_value(start["arguments"], "--uds")).parent.exists()


def test_a_reply_outlives_a_vllm_that_is_killed_while_it_answers(paddock, tiny_model, seen):
    hold = paddock.folder / "hold"
    server = paddock.serve(f"--vllm-args=--hold={hold}")
    model = server.deploy(tiny_model, **ON_VLLM)
    [start], calls = seen("arguments"), len(seen("prompt"))
    hold.touch()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(server.post, "/v1/chat/completions", HELLO | {"model": model})
        wait_until(lambda: len(seen("prompt")) > calls, "the call")
        os.kill(start["ids"][0], signal.SIGKILL)
        hold.unlink()
        assert reply.result()["usage"]["completion_tokens"] == 4
    await_end(start)
    assert "vLLM was killed by signal 9" in server.log()


def test_the_card_has_the_cause_of_a_crash_and_a_refusal_is_not_retried(paddock, tiny_model, seen):
    lines = ["KeyError: 'mlp.gate'", "RuntimeError: it failed. See root cause above."]
    server = paddock.serve("--vllm-args=--fail," + ",".join(f"--log={line}" for line in lines))
    submitted = server.post("/models/submit", ON_VLLM | {"model_repo": str(tiny_model)})
    card = server.settle(submitted["submission_id"])
    assert "vLLM failed while loading: KeyError: 'mlp.gate'" in card["failure"]["message"]
    [start] = seen("arguments")
    await_end(start)


def test_a_missing_vllm_is_refused_at_once_with_the_install_command(paddock, tiny_model, artifact):
    paddock.env["PADDOCK_VLLM_COMMAND"] = "no-such-vllm"
    assert "uv tool install vllm" in paddock.refusal("submit", tiny_model, "--engine", "vllm")
    assert "uv tool install vllm" in paddock.refusal("worker", artifact, "--vllm-command=nothing")


def test_a_worker_says_which_artifact_an_engine_needs(paddock, artifact, tiny_artifact):
    assert "--engine native`" in paddock.refusal("worker", artifact, "--engine=native")
    assert "--engine vllm`" in paddock.refusal("worker", tiny_artifact, "--engine=vllm")


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({"temperature": 2.5}, "temperature"),
        ({"temperature": 0.001}, "temperature"),
        ({"top_p": 0.9, "min_p": 0.05}, "min_p"),
        ({"repetition_penalty": 1e-30}, "repetition_penalty"),
    ],
)
def test_what_vllm_would_read_otherwise_is_refused(
    paddock, tiny_model, artifact, seen, params, field
):
    body = {"model_repo": str(tiny_model), "engine": "vllm", "generation_params": params}
    refused = paddock.serve().http.post("/models/submit", json=body)
    assert refused.status_code == 400
    assert f"generation_params.{field}" in refused.text
    assert "native and llama.cpp take those values" in refused.text
    refused = paddock.worker(artifact).http.post("/v1/chat/completions", json=HELLO | params)
    assert (refused.status_code, field in refused.text) == (400, True)
    assert not seen("prompt")


def test_more_biases_than_vllm_survives_never_reach_it(paddock, seen):
    write_model(paddock.folder / "wide", vocabulary=1100)
    paddock.run("quantize", "./wide", "-o", "artifact", "--profile=f16", "--engine=vllm")
    body = HELLO | {"logit_bias": dict.fromkeys(range(1025), 1)}
    refused = paddock.worker("artifact").http.post("/v1/chat/completions", json=body)
    assert (refused.status_code, "may name 1024" in refused.text) == (400, True)
    assert not seen("prompt")


def add_token_that_the_model_lacks(folder, text):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    tokenizer["added_tokens"].append(
        tokenizer["added_tokens"][0] | {"id": size, "content": text, "special": False}
    )
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return size


def test_a_token_that_only_the_tokenizer_has_never_reaches_vllm(paddock, seen):
    for name, labels in ("chat", 0), ("reward", 1):
        folder = write_model(paddock.folder / name, labels=labels)
        extra = add_token_that_the_model_lacks(folder, "[PAD]")
        paddock.run("quantize", folder, "-o", f"{name}-f16", "--profile=f16", "--engine=vllm")
    worker = paddock.worker("chat-f16", "--reward", "reward-f16")
    history = [{"sender": "User", "message": "hi"}]
    for path, body in [
        ("/v1/chat/completions", HELLO | {"messages": [{"role": "user", "content": "hi [PAD]"}]}),
        ("/score", {"chat_history": history, "candidates": ["a [PAD]"]}),
    ]:
        refused = worker.http.post(path, json=body)
        assert (refused.status_code, f"token {extra}" in refused.text) == (400, True)
    assert not seen("prompt") + seen("input")
    worker.post("/v1/chat/completions", HELLO | {"stop": ["[PAD]"]})
    assert extra not in seen("prompt")[0]["stop_token_ids"]


def test_a_misspelt_engine_is_refused_with_the_names(paddock, tiny_model):
    cause = paddock.refusal("submit", tiny_model, "--engine", "llamacpp")
    assert "not one of auto, native, llama.cpp, vllm" in cause


def test_gpus_that_are_named_for_vllm_do_not_fail_the_judge(paddock, tiny_model):
    judge = write_model(paddock.folder / "judge", "bert", labels=2)
    flags = ["--device=CUDA1", f"--judge={judge}", "--safety-max-conversations=8"]
    flags += ["--vllm-command", scripted_vllm.install(paddock.folder / "bin")]
    env = scripted_gpus(paddock.folder, 2) | {"PADDOCK_SKIP_STAGES": "profile"}
    server = paddock.serve(*flags, env=env)
    model = server.deploy(tiny_model, **QUICK_SUBMISSION | {"skip": ["quality"]})
    card = server.get(f"/models/{model}")
    assert (card["engine"], card["hardware"]["gpus"]) == ("vllm", 1)
    assert card["family_friendly_score"] is not None


def test_the_card_says_if_the_cache_cuts_the_context(paddock, seen):
    folder = write_model(paddock.folder / "long", context=8192)
    server = paddock.serve()
    for tokens, is_cut in (1024, False), (6000, True):
        fields = ON_VLLM | {"generation_params": {"max_input_tokens": tokens}}
        warnings = server.get(f"/models/{server.deploy(folder, **fields)}")["warnings"]
        assert (f"context of {scripted_vllm.CONTEXT} tokens" in str(warnings)) == is_cut


def test_checks_do_not_count_in_the_load_that_an_autoscaler_reads(paddock, artifact, seen):
    (hold := paddock.folder / "hold").touch()
    worker = paddock.worker(artifact, f"--vllm-arg=--hold={hold}")
    own = {"X-Paddock-Tenant": "check:a/profile"}
    with ThreadPoolExecutor(3) as pool:
        for headers in own, {"X-Paddock-Tenant": "check:a/a"}, {"X-Paddock-Tenant": "a/a"}:
            pool.submit(worker.http.post, "/v1/chat/completions", json=HELLO, headers=headers)
        try:
            wait_until(lambda: len(seen("prompt")) == 3, "the calls")
            assert worker.http.get("/metrics/load").text.split()[-1] == "1"
            assert worker.http.get("/traffic", headers=own).json() == {"begun": 2, "in_flight": 2}
        finally:
            hold.unlink()


def test_all_candidates_are_one_call_salted_by_its_tenant(paddock, artifact, seen):
    worker = paddock.worker(artifact)
    for tenant, fields in [("a", {}), ("a", {}), ("b", {}), *[("a", {"cache_prompt": False})] * 2]:
        body = HELLO | {"best_of": 8} | fields
        response = worker.http.post(
            "/v1/chat/completions", json=body, headers={"X-Paddock-Tenant": tenant}
        )
        assert response.json()["usage"]["completion_tokens"] == 32
    assert [call["n"] for call in seen("prompt")] == [8] * 5
    first, *others = [call["cache_salt"] for call in seen("prompt")]
    assert first == others[0]
    assert len(set(others)) == 4


def test_a_flood_does_not_keep_another_tenant_from_vllm(paddock, artifact, seen):
    (hold := paddock.folder / "hold").touch()
    worker = paddock.worker(artifact, f"--vllm-arg=--hold={hold}", "--vllm-arg=--max-num-seqs=32")

    def ask(tenant):
        body, headers = HELLO | {"best_of": 8}, {"X-Paddock-Tenant": tenant}
        return worker.http.post("/v1/chat/completions", json=body, headers=headers).status_code

    with ThreadPoolExecutor(11) as pool:
        answers = [pool.submit(ask, "flood") for _ in range(10)]
        wait_until(lambda: worker.metric("paddock_worker_waiting_requests") == 7, "the queue")
        answers.append(pool.submit(ask, "other"))
        wait_until(lambda: len(seen("prompt")) == 4, "the other tenant's call")
        hold.unlink()
    assert [answer.result() for answer in answers] == [200] * 11
    assert len({call["cache_salt"] for call in seen("prompt")[:4]}) == 2


def test_a_gpu_is_never_left_idle_in_silence(paddock, tiny_model, artifact):
    gpus = scripted_gpus(paddock.folder, 1)
    server = paddock.serve("--vllm-command=no-such-vllm", env=gpus)
    card = server.get(f"/models/{server.deploy(tiny_model, **QUICK_SUBMISSION)}")
    assert "engine auto: not vllm, which is not installed" in str(card["logs"])
    assert "on the CPU, though the machine has 1 x NVIDIA L40S" in str(card["warnings"])
    native = server.deploy(tiny_model, **QUICK_SUBMISSION, engine="native")
    assert "L40S" not in str(server.get(f"/models/{native}")["warnings"])

    words = [
        "worker",
        artifact,
        "--port=0",
        "--vllm-command",
        scripted_vllm.install(paddock.folder),
    ]
    assert "built for the CPU" in paddock.refusal(*words, "--vllm-arg=--device=cpu", env=gpus)
    assert "built for a GPU" in paddock.refusal(*words, "--vllm-arg=--device=cuda", "--device=cpu")


def test_the_engine_setting_binds_new_submissions_only(paddock, tiny_model, seen):
    server = paddock.serve()
    old = server.deploy(tiny_model, **QUICK_SUBMISSION)
    server.stop()
    server = paddock.serve("--engine=vllm")
    new = server.deploy(tiny_model, **QUICK_SUBMISSION)
    native = server.deploy(tiny_model, **QUICK_SUBMISSION, engine="native")
    for model, engine in [(old, "native"), (new, "vllm"), (native, "native")]:
        calls = len(seen("prompt"))
        server.post("/v1/chat/completions", HELLO | {"model": model})
        assert len(seen("prompt")) - calls == (engine == "vllm")
        assert server.get(f"/models/{model}")["hardware"]["engine"] == engine
    assert "engine auto: vllm, as the server's engine" in str(server.get(f"/models/{new}")["logs"])


@pytest.mark.parametrize("engine", ["native", "vllm"])
def test_the_reward_model_reads_as_many_tokens_as_the_submission_says(
    paddock, tiny_model, seen, engine
):
    reward = write_model(paddock.folder / "reward", labels=1)
    server = paddock.serve()
    history = [{"sender": "User", "message": "how good is the day " * 4}] * 40

    def read(tokens):
        fields = QUICK_SUBMISSION | {"engine": engine, "reward_model": str(reward)}
        model = server.deploy(tiny_model, **fields, reward_tokens=tokens)
        body = {"chat_history": history, "seed": 1, "generation_params": {"best_of": 2}}
        return server.post(f"/models/{model}/chat", body), seen("input")[-1:]

    (short, short_calls), (long, long_calls) = read(100), read(600)
    if engine == "vllm":
        assert len(short_calls[0]["input"][0]) <= 100 < 500 < len(long_calls[0]["input"][0]) <= 600
    else:
        assert short["candidates"][0]["score"] != long["candidates"][0]["score"]
