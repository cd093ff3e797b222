"""Running a server: keys at first start, restarts, signals, limits, logs, metrics and TLS."""

import json
import os
import signal
import socket
import ssl
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.paddock import ADMIN_KEY, wait_until
from tests.support.processes import is_running

PARAMS = {"best_of": 1, "max_output_tokens": 4, "max_input_tokens": 128}
CHAT = {"messages": [{"role": "user", "content": "Hello"}]}


class HeldEndpoint(ThreadingHTTPServer):
    """An OpenAI-compatible server that keeps requests waiting for as long as `open` is clear."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HeldHandler)
        self.open, self.reached = threading.Event(), threading.Event()
        url = f"http://127.0.0.1:{self.server_port}/v1"
        self.submission = {"endpoint": {"url": url, "model": "held"}, "generation_params": PARAMS}

    def handle_error(self, *_):
        """Its callers are killed on purpose."""


class HeldHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.reached.set()
        self.server.open.wait()
        message = {"role": "assistant", "content": "Good day to you."}
        choice = {"index": 0, "text": message["content"], "finish_reason": "stop"}
        body = json.dumps({"choices": [choice | {"message": message, "delta": message}]})
        self.send_response(200)
        streams = request.get("stream")
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streams else body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def held():
    with HeldEndpoint() as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.01]).start()
        yield endpoint
        endpoint.open.set()
        endpoint.shutdown()


def refuses_connections(url):
    try:
        return not httpx.get(f"{url}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return True


def test_the_first_start_makes_a_private_admin_key_that_later_starts_keep(paddock):
    first = paddock.serve(env={"PADDOCK_KEY": None})
    key_file = paddock.home / "admin.key"
    key = key_file.read_text().strip()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert stat.S_IMODE(paddock.home.stat().st_mode) == 0o700
    assert first.client(None).get("/models/").status_code == 401
    assert first.stop() == 0
    assert key not in first.log()

    second = paddock.serve()
    assert second.client(key).get("/models/").status_code == 200
    assert second.client(ADMIN_KEY).get("/models/").status_code == 401


def test_serve_submits_a_named_model_once_and_workers_die_with_it(paddock, tiny_model):
    first = paddock.serve(tiny_model)
    assert first.settle("tiny-llama_v1")["status"] == "deployed"
    [worker] = first.children()
    first.stop(signal.SIGKILL)
    wait_until(lambda: not is_running(worker), "the worker to end")

    second = paddock.serve(tiny_model)
    assert second.get("/models/") == {"tiny-llama_v1": "deployed"}
    assert second.children() == []
    assert second.post("/models/tiny-llama_v1/chat", CHAT | {"seed": 1})["model_output"]


def test_a_restart_resumes_at_the_unfinished_stage(paddock, held):
    first = paddock.serve()
    submitted = first.post("/models/submit", held.submission)["submission_id"]
    assert held.reached.wait(60)
    assert first.stop() == 0

    held.open.set()
    card = paddock.serve().settle(submitted)
    assert card["status"] == "deployed", card["failure"]
    entries = [line["entry"] for line in card["logs"]]
    assert len(set(entries)) == len(entries)
    assert "attempt 1: resuming, as stress did not finish" in entries


def test_sigterm_lets_a_request_under_way_finish(paddock, held):
    server = paddock.serve()
    held.open.set()
    submitted = server.post("/models/submit", held.submission)["submission_id"]
    assert server.settle(submitted)["status"] == "deployed"
    held.open.clear()
    held.reached.clear()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(server.post, f"/models/{submitted}/chat", CHAT)
        assert held.reached.wait(60)
        os.kill(server.process.pid, signal.SIGTERM)
        wait_until(lambda: refuses_connections(server.url), "the port to close")
        held.open.set()
        assert answer.result()["model_output"] == "Good day to you."
    assert server.process.wait(60) == 0


def test_a_hub_token_is_in_no_card_log_or_file_once_the_pipeline_has_ended(paddock):
    server = paddock.serve("--log-level", "debug")
    body = {"model_repo": "/no/such/folder", "hf_auth_token": "hf_hush"}
    card = server.settle(server.post("/models/submit", body)["submission_id"])
    assert card["failure"]["kind"] == "not_found"
    assert server.stop() == 0
    assert "hf_hush" not in json.dumps(card) + server.log()
    for file in filter(lambda path: path.is_file(), paddock.home.rglob("*")):
        assert b"hf_hush" not in file.read_bytes(), file


def test_a_loss_past_the_limit_fails_the_submission_and_shows_on_the_card(paddock, tiny_model):
    server = paddock.serve("--max-kl", "0.0000001")
    card = server.settle(
        server.post("/models/submit", {"model_repo": str(tiny_model)})["submission_id"]
    )
    assert card["failure"]["stage"] == "quality"
    assert "q8" in card["failure"]["message"]
    assert card["quantization"]["kl"] > 1e-7
    assert list((paddock.home / "artifacts").glob("[!.]*")) == []


def test_oversized_deep_and_slow_requests_get_a_clear_refusal(paddock):
    server = paddock.serve()
    for content, status, words in [(b" " * (9 << 20), 413, "MB"), (b"[" * 10_000, 400, "deep")]:
        response = server.http.post("/models/submit", content=content)
        assert response.status_code == status
        assert words in response.json()["error"]["message"]

    server = paddock.serve("--request-timeout", "0.3")
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as slow:
        head = f"POST /models/submit HTTP/1.1\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        slow.sendall(f"{head}Host: paddock\r\nContent-Length: 100\r\n\r\n{{".encode())
        assert slow.recv(100).startswith(b"HTTP/1.1 408")


def test_a_request_shows_in_the_json_log_under_its_id_and_in_the_metrics(paddock, tiny_model):
    server = paddock.serve("--log-format", "json", "--log-level", "debug", "--json")
    model = server.deploy(tiny_model, generation_params=PARAMS)
    response = server.http.post(
        f"/models/{model}/chat", json=CHAT, headers={"X-Request-Id": "r-17"}
    )
    assert response.headers["X-Request-Id"] == "r-17"
    wait_until(lambda: "request r-17: POST /models/{id}/chat" in server.log(), "the log line")
    assert all(isinstance(json.loads(line), dict) for line in server.log().splitlines())

    metrics = server.http.get("/metrics").text
    assert 'paddock_http_requests_total{route="/models/{id}/chat",status="200"} 1\n' in metrics
    assert 'paddock_stage_seconds_count{stage="quantize"} 1\n' in metrics
    assert 'paddock_submissions{status="deployed"} 1\n' in metrics


def test_with_a_certificate_its_port_speaks_tls_alone(paddock, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=paddock"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    assert "key" in paddock.refusal("serve", "--port", 0, "--tls-certificate", certificate)

    server = paddock.serve("--tls-certificate", certificate, "--tls-key", key)
    trust = ssl.create_default_context(cafile=certificate)
    url = server.url.replace("127.0.0.1", "localhost")
    assert httpx.get(f"{url}/readyz", verify=trust, trust_env=False).is_success
    assert refuses_connections(server.url.replace("https", "http"))

    remote = {"PADDOCK_URL": url, "PADDOCK_KEY": ADMIN_KEY}
    assert "SSL_CERT_FILE" in paddock.refusal("list", env=remote)
    paddock.run("list", env=remote | {"SSL_CERT_FILE": certificate})

    paddock.run("list")  # finds the server by itself, at an address that the certificate lacks
    assert "PADDOCK_KEY" in paddock.refusal("list", status=None, env={"PADDOCK_KEY": "wrong"})
    assert server.stop() == 0
