"""Where the key for S3 comes from. One loopback server plays S3 and all that give keys."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ROLES = "/latest/meta-data/iam/security-credentials"


def temporary_key(name: str) -> str:
    key = {"Code": "Success", "AccessKeyId": name, "SecretAccessKey": "secret", "Token": "session"}
    return json.dumps(key | {"Expiration": "2999-01-01T00:00:00Z"})


class Cloud(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.metadata_requests: list[str] = []
        self.signers: list[tuple[str, str]] = []  # the key and the region of each request to S3


class Handler(BaseHTTPRequestHandler):
    server: Cloud

    def answer(self) -> tuple[int, str]:
        authorization = self.headers.get("Authorization", "")
        if self.path.startswith("/latest/"):
            self.server.metadata_requests.append(self.path)
            return 200, {
                "/latest/api/token": "session-token",
                "/latest/meta-data/placement/availability-zone": "ap-south-1a",
                ROLES: "role",
                f"{ROLES}/role": temporary_key("of-instance"),
            }[self.path.rstrip("/")]
        if self.path == "/v1/credentials":
            return (200, temporary_key("of-pod")) if authorization == "pod-token" else (403, "")
        self.server.signers += re.findall(r"Credential=([^/]*)/\d+/([^/]*)/s3/", authorization)
        return 404, "<Error><Code>NoSuchKey</Code></Error>"

    def do_GET(self) -> None:
        status, body = self.answer()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_PUT(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture
def cloud(paddock):
    with Cloud() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        paddock.env |= {
            "HOME": str(paddock.folder),
            "AWS_ENDPOINT_URL": server.url,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": server.url,
        }
        yield server
        server.shutdown()


def signer(paddock, cloud, **env):
    assert "has no manifest.json" in paddock.refusal("worker", "s3://models/tiny", env=env)
    return cloud.signers.pop()


def test_the_instance_is_not_asked_by_default(paddock, cloud):
    assert "AWS_EC2_METADATA_DISABLED=false" in paddock.refusal("worker", "s3://models/tiny")
    assert cloud.signers == []
    key = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"}
    assert signer(paddock, cloud, **key, AWS_DEFAULTS_MODE="auto") == ("id", "us-east-1")
    assert cloud.metadata_requests == []


def test_the_instance_gives_the_key_and_the_region_on_request(paddock, cloud):
    found = signer(paddock, cloud, AWS_EC2_METADATA_DISABLED="false")
    assert found == ("of-instance", "ap-south-1")


def test_a_pod_identity_gives_the_key_without_the_instance(paddock, cloud):
    token = paddock.folder / "token"
    paddock.env |= {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{cloud.url}/v1/credentials",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token),
    }
    token.write_text("pod-token")
    assert signer(paddock, cloud) == ("of-pod", "us-east-1")
    token.write_text("another")
    assert "has a role" in paddock.refusal("worker", "s3://models/tiny", status=1)
    assert cloud.metadata_requests == []


def test_a_profile_gives_what_the_variables_do_not(paddock, cloud):
    aws = paddock.folder / ".aws"
    aws.mkdir()
    (aws / "config").write_text(
        "[profile work]\naws_access_key_id = in-config\naws_secret_access_key = s\n"
        "region = eu-west-1\n"
    )
    paddock.env |= {"AWS_PROFILE": "work"}
    assert signer(paddock, cloud) == ("in-config", "eu-west-1")
    (aws / "credentials").write_bytes(
        b"[default]\r\naws_access_key_id=other\r\n\r\n; old\r\n[work]\r\n"
        b"aws_access_key_id = id \r\naws_secret_access_key = a=b\r\n"
    )
    assert signer(paddock, cloud, AWS_DEFAULT_REGION="eu-west-2") == ("id", "eu-west-2")
    regions = {"AWS_DEFAULT_REGION": "eu-west-2", "AWS_REGION": "eu-west-3"}
    assert signer(paddock, cloud, **regions) == ("id", "eu-west-3")
    assert cloud.metadata_requests == []
