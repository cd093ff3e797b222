"""Real MinIO and PostgreSQL, from the `services` environment, and PgBouncer, on loopback ports."""

import contextlib
import hmac
import itertools
import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import httpx
import pytest

from tests.support.paddock import ROOT, Paddock, wait_until

SERVICES = (ROOT / ".pixi" / "envs" / "services").resolve()


# The system hands out none of these, so none is taken while its server is starting or stopped.
_PORTS = itertools.islice(itertools.cycle(range(12_000, 30_000)), os.getpid() % 180 * 100, None)


def free_port() -> int:
    while True:
        port = next(_PORTS)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class Daemon:
    """A server that keeps its port and its data over a restart. Use it in a `with`."""

    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        # Not under pytest's own folder, which is closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="paddock-service-"))
        self.port = free_port()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        raise NotImplementedError

    def answers(self) -> bool:
        raise NotImplementedError

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            process = self._process = self.launch(stdin=subprocess.DEVNULL, stdout=log, stderr=log)

        def is_up() -> bool:
            assert process.poll() is None, f"{type(self).__name__} ended:\n{self.log()}"
            return self.answers()

        wait_until(is_up, f"{type(self).__name__} to answer", seconds=120)

    def stop(self, how: signal.Signals | None = None) -> None:
        if self._process:
            self._process.send_signal(how or self.stop_signal)
            self._process.wait(60)
            self._process = None

    def restart(self, how: signal.Signals | None = None) -> None:
        self.stop(how)
        self.start()


class Minio(Daemon):
    """`env` is what Paddock needs to reach it."""

    ACCESS_KEY = "test-access-key"
    SECRET_KEY = "test-secret/key+0123456789"
    stop_signal = signal.SIGKILL

    def __init__(self, settings: dict[str, str] | None = None) -> None:
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": self.ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": self.SECRET_KEY,
        }
        self._settings = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": self.ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": self.SECRET_KEY,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        } | (settings or {})

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        address = f"--address=127.0.0.1:{self.port}"
        command = [SERVICES / "bin/minio", "server", "--quiet", address, self.folder / "data"]
        return subprocess.Popen(command, env=self._settings, **options)

    def answers(self) -> bool:
        try:
            return httpx.get(f"{self.url}/minio/health/cluster", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def request(self, method: str, path: str, body: bytes = b"", query: str = "") -> bytes:
        """A signed request that must succeed, such as ("GET", "bucket/key")."""
        now = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        scope = [
            now[:8],
            self._settings.get("MINIO_SITE_REGION", "us-east-1"),
            "s3",
            "aws4_request",
        ]
        digest = sha256(body).hexdigest()
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest}
        headers["x-amz-date"] = now
        names = ";".join(headers)
        lines = [f"{name}:{value}" for name, value in headers.items()]
        canonical = "\n".join([method, f"/{path}", query, *lines, "", names, digest])
        text = ["AWS4-HMAC-SHA256", now, "/".join(scope), sha256(canonical.encode()).hexdigest()]
        signature = f"AWS4{self.SECRET_KEY}".encode()
        for step in (*scope, "\n".join(text)):
            signature = hmac.digest(signature, step.encode(), "sha256")
        headers["authorization"] = (
            f"{text[0]} Credential={self.ACCESS_KEY}/{text[2]}, SignedHeaders={names}, "
            f"Signature={signature.hex()}"
        )
        url = f"{self.url}/{path}?{query}"
        reply = httpx.request(
            method, url, content=body, headers=headers, trust_env=False, timeout=60
        )
        assert reply.is_success, reply.text
        return reply.content

    def objects(self, location: str) -> list[str]:
        """The keys in the bucket of "s3://NAME/..."."""
        listing = self.request("GET", location.split("/")[2], query="list-type=2")
        return re.findall("<Key>(.*?)</Key>", listing.decode())

    def new_bucket(self) -> str:
        """Returns "s3://NAME"."""
        name = f"bucket-{secrets.token_hex(4)}"
        self.request("PUT", name)
        return f"s3://{name}"


def _copy_relocated(prefix: Path, new_prefix: Path, program: str) -> None:
    """Conda writes its folder into a program's strings, and leaves NULs after them as room."""

    def moved(found: re.Match[bytes]) -> bytes:
        text = found[0].rstrip(b"\0").replace(bytes(prefix), bytes(new_prefix))
        assert len(text) < len(found[0]), f"{new_prefix} is too long"
        return text.ljust(len(found[0]), b"\0")

    content = (prefix / program).read_bytes()
    (new_prefix / program).write_bytes(
        re.sub(re.escape(bytes(prefix)) + b"[^\0]*\0+", moved, content)
    )
    (new_prefix / program).chmod(0o755)


class Postgres(Daemon):
    """Asks for a password. `stop(signal.SIGQUIT)` is a crash: it recovers from its log."""

    USER = "paddock"
    PASSWORD = "test-database-password"
    stop_signal = signal.SIGINT

    def __init__(self, fsync: bool = False) -> None:
        """With `fsync`, stopping or recovering takes minutes once there are many databases."""
        super().__init__()
        self._fsync = fsync
        self._programs = SERVICES / "bin"
        self._account: dict[str, Any] = {"cwd": self.folder, "env": {}}
        (self.folder / "password").write_text(self.PASSWORD)
        if os.geteuid() == 0:
            self._leave_root()
        options = ["-U", self.USER, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8"]
        # As on most real servers, text does not sort by its bytes.
        options += ["--no-locale", "--locale-provider=icu", "--icu-locale=en-US", "--no-sync"]
        done = subprocess.run(
            [self._programs / "initdb", "-D", "data", *options],
            capture_output=True,
            **self._account,
        )
        assert done.returncode == 0, done.stderr

    def _leave_root(self) -> None:
        """PostgreSQL refuses root, and the account that it gets may not reach this clone."""
        nobody = pwd.getpwnam("nobody")
        for path in (self.folder, self.folder / "password"):
            os.chown(path, nobody.pw_uid, nobody.pw_gid)
        self._account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        way = [self._programs / "postgres", self._programs, *self._programs.parents]
        if all(step.stat().st_mode & 0o001 for step in way):
            return
        copy = self.folder / "programs"
        shutil.copytree(SERVICES / "lib", copy / "lib", symlinks=True)
        shutil.copytree(SERVICES / "share", copy / "share", symlinks=True)
        (copy / "bin").mkdir()
        for name in ("initdb", "postgres"):
            _copy_relocated(SERVICES, copy, f"bin/{name}")
        for path in (copy, *copy.rglob("*")):
            os.lchown(path, nobody.pw_uid, nobody.pw_gid)
        self._programs = copy / "bin"

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [self._programs / "postgres", "-D", "data", *address]
        command += ["-c", f"fsync={self._fsync}"]
        return subprocess.Popen(command, **self._account, **options)

    def answers(self) -> bool:
        command = [SERVICES / "bin/pg_isready", "-q", "-d", self.url("postgres")]
        return subprocess.run(command).returncode == 0

    def url(self, database: str) -> str:
        return f"postgresql://{self.USER}:{self.PASSWORD}@127.0.0.1:{self.port}/{database}"

    def query(self, url: str, statement: str) -> list[str]:
        """The rows, with "|" between columns."""
        command = [SERVICES / "bin/psql", "-XqAt", "-d", url, "-c", statement]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def new_database(self) -> str:
        """Returns its URL, with the password."""
        name = f"test_{secrets.token_hex(4)}"
        self.query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


class PgBouncer(Daemon):
    """The system's own, in transaction mode. With `forgets`, each session is reset after use."""

    stop_signal = signal.SIGKILL

    def __init__(self, postgres: Postgres, forgets: bool) -> None:
        super().__init__()
        self._postgres = postgres
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": "users",
            "pool_mode": "transaction",
            "default_pool_size": 2,
            "server_login_retry": 1,
            "server_reset_query_always": int(forgets),
        }
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self.folder / "settings.ini").write_text("\n".join(lines) + "\n")
        (self.folder / "users").write_text(f'"{postgres.USER}" "{postgres.PASSWORD}"\n')

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "install PgBouncer, as with `apt-get install pgbouncer`"
        if os.geteuid() == 0:  # which it refuses
            options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        return subprocess.Popen([program, "settings.ini"], cwd=self.folder, env={}, **options)

    def answers(self) -> bool:
        return "process up" in self.log()

    def url(self, direct_url: str) -> str:
        return direct_url.replace(f":{self._postgres.port}/", f":{self.port}/")


def use_services(paddock: Paddock, postgres: Postgres, minio: Minio) -> None:
    """From here on its commands use a new database and a new bucket."""
    paddock.env |= minio.env
    paddock.env["PADDOCK_DATABASE"] = postgres.new_database()
    paddock.env["PADDOCK_ARTIFACTS"] = f"{minio.new_bucket()}/paddock"


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    """A test that stops it must start it again."""
    with Minio() as running:
        yield running


@pytest.fixture(scope="module")
def postgres() -> Iterator[Postgres]:
    """A test that stops it must start it again."""
    with Postgres() as running:
        yield running
