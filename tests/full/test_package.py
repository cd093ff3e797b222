"""The conda package: built, installed outside the checkout, and used by an ordinary user."""

import json
import os
import pwd
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.support.paddock import PROGRAM, ROOT, Paddock
from tests.support.real_models import CHAT_MODEL, download
from tests.support.tiny_models import write_model

WAY_TO_THE_HUB = re.compile(r"(?i)HF_ENDPOINT|HF_HUB_\w+_TIMEOUT|(https?|no)_proxy")


def run_script(name: str, *words: object, **variables: str) -> str:
    done = subprocess.run(
        [ROOT / "scripts" / name, *map(str, words)],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def build_earlier_package(folder: Path) -> Path:
    recipe = {
        "package": {"name": "paddock", "version": "0.0.1"},
        "build": {"script": "install -D /dev/stdin $PREFIX/bin/paddock <<<'#!/bin/sh'"},
    }
    work = folder / "earlier"
    work.mkdir()
    (work / "recipe.yaml").write_text(json.dumps(recipe))
    builder = ROOT / ".pixi" / "envs" / "package" / "bin" / "rattler-build"
    subprocess.run([builder, "build", "--output-dir", folder / "output"], cwd=work, check=True)
    return next(folder.glob("output/*/paddock-0.0.1-*.conda"))


def ordinary_user(home: Path) -> dict[str, Any]:
    """Popen's options for someone who is not root, and who owns `home`."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(home, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def files_in_use(process: int, user: dict[str, Any]) -> set[Path]:
    """In a container even root may not read another user's mappings."""
    mappings = subprocess.check_output(
        ["cat", f"/proc/{process}/maps"], text=True, **user
    ).splitlines()
    return {Path(line[line.index("/") :]) for line in mappings if "/" in line}


@pytest.fixture(scope="module")
def package() -> Iterator[Path]:
    """It lies alone in a folder that, unlike pytest's own, is open to other users."""
    with tempfile.TemporaryDirectory(prefix="paddock-package-") as folder:
        os.chmod(folder, 0o755)
        yield Path(run_script("package.sh", PROGRAM.parent, folder))


@pytest.fixture(scope="module")
def pixi_home(package) -> Iterator[Path]:
    """With the package installed as an upgrade."""
    home = package.parent / "pixi"
    run_script("install.sh", build_earlier_package(package.parent), PIXI_HOME=str(home))
    run_script("install.sh", package, PIXI_HOME=str(home))
    package.unlink()
    yield home
    run_script("install.sh", "--remove", PIXI_HOME=str(home))
    assert not list(home.rglob("*paddock*"))


@pytest.fixture
def installed(pixi_home) -> Iterator[Paddock]:
    """The installed program, in a new home that is all it finds in its environment."""
    home = Path(tempfile.mkdtemp(dir=pixi_home.parent))
    with Paddock(home, program=pixi_home / "bin" / "paddock") as paddock:
        paddock.env = {"HOME": str(home)}
        yield paddock


def test_an_ordinary_user_submits_and_serves_without_the_checkout(installed, pixi_home):
    write_model(installed.folder / "tiny")
    user = ordinary_user(installed.folder)
    data = installed.folder / ".local" / "share" / "paddock"

    offline = {"HF_HUB_OFFLINE": 1}
    card = installed.json("submit", "./tiny", "--skip", "safety,profile", env=offline, **user)
    key = (data / "admin.key").read_text().strip()
    server = installed.serve(cwd="/", env={"PADDOCK_KEY": key}, **user)
    chat = {"model": card["submission_id"], "messages": [{"role": "user", "content": "Hi"}]}
    reply = server.post("/v1/chat/completions", chat)
    page = server.http.get("/", follow_redirects=True)
    (worker,) = server.children()
    in_use = files_in_use(server.process.pid, user) | files_in_use(worker, user)

    assert (card["status"], card["reward_model"]) == ("deployed", "logprob")
    assert card["replies"]["repeated"]["n"] > 0  # which takes ICU's rules for words
    assert reply["usage"]["completion_tokens"] > 0
    assert "<html" in page.text
    assert (data / "paddock.db").stat().st_uid != 0
    prefix = pixi_home / "envs" / "paddock"
    assert prefix / "bin" / "paddock" in in_use
    assert {file.parent for file in in_use if "libssl" in file.name} == {prefix / "lib"}
    assert not [file for file in in_use if file.is_relative_to(ROOT) or ".pixi" in file.parts]
    assert server.stop() == 0


def test_it_reaches_the_hub_with_the_systems_authorities(installed):
    snapshot = download(CHAT_MODEL)
    route = {name: value for name, value in os.environ.items() if WAY_TO_THE_HUB.fullmatch(name)}
    if not (authorities := os.environ.get("SSL_CERT_FILE", "/etc/")).startswith("/etc/"):
        route["SSL_CERT_FILE"] = authorities

    plan = installed.json(
        "quantize", CHAT_MODEL, "--dry-run", env=route, **ordinary_user(installed.folder)
    )

    assert plan["revision"] == snapshot.name


def test_it_carries_its_version_completions_and_licences(installed, package, pixi_home):
    (file,) = pixi_home.glob("envs/paddock/conda-meta/paddock-*.json")
    licences = Path(json.loads(file.read_text())["extracted_package_dir"]) / "info" / "licenses"

    assert package.name.startswith(f"paddock-{installed.json('--version')['version']}-")
    assert [kept.name for kept in pixi_home.rglob("*.conda")] == [package.name]
    for shell in ("bash", "zsh", "fish"):
        (script,) = pixi_home.glob(f"completions/{shell}/*")
        assert script.read_text() == installed.run("completions", shell).stdout
    assert (licences / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert list(licences.glob("third_party/tokenizers-*/LICENSE"))
