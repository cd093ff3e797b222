"""What can be seen of the kserve deployer without a cluster. tests/full/test_cluster.py has one."""

import json
import re
import subprocess

from tests.support.paddock import ROOT, Paddock


def test_all_that_the_kserve_deployer_lacks_is_listed_at_once(paddock):
    message = paddock.refusal("serve", "--deployer", "kserve", "--hardware-profile", "nvida")
    for fault in ("installation: is required", "image: is required", "s3://", "mean 'nvidia'"):
        assert fault in message


def test_one_machine_has_neither_hardware_profiles_nor_manifests(paddock, tiny_model):
    server = paddock.serve()
    assert "is for a cluster" in paddock.refusal("submit", tiny_model, "--hardware-profile", "cpu")
    submitted = server.post("/models/submit", {"model_repo": str(tiny_model)})
    assert "--deployer kserve" in paddock.refusal("manifest", submitted["submission_id"])


def test_a_job_stores_its_own_artifact_and_says_what_it_made(paddock, tiny_model, tmp_path):
    flags = ("--profile", "f16", "--store", tmp_path / "store")
    printed = paddock.run("quantize", tiny_model, *flags, "--events").stdout
    events = [json.loads(line) for line in printed.splitlines()]
    [plan] = [event for event in events if event["event"] == "plan"]
    [result] = [event for event in events if event["event"] == "result"]
    stored = tmp_path / "store" / plan["key"] / "manifest.json"
    assert json.loads(stored.read_text()) == json.loads(result["manifest"])
    assert events[-1]["stage"] == "store"

    again = paddock.run("quantize", tiny_model, *flags, "--events").stdout
    assert [json.loads(line) for line in again.splitlines()] == [result, plan]

    paddock.run("quantize", tiny_model, *flags, "-o", "kept")
    assert (tmp_path / "kept" / "manifest.json").read_text() == stored.read_text()


def test_a_server_with_the_images_variables_writes_only_where_its_pod_may(paddock, tmp_path):
    """A pod's root is read-only, and its manifest moves only HOME and TMPDIR to a volume."""
    root, scratch = tmp_path / "root", tmp_path / "scratch"
    scratch.mkdir()
    image = (ROOT / "Dockerfile").read_text().split("\nENV ")[1]
    places = {name: f"{root}{path}" for name, path in re.findall(r"(\w+)=(/\S+)", image)}
    assert places["LD_LIBRARY_PATH"].startswith(f"{root}/usr/local/nvidia/lib64")  # for GKE
    pod = {"HOME": str(scratch), "TMPDIR": str(scratch)}
    paddock.run("gc", env={"PADDOCK_HOME": "", "XDG_DATA_HOME": ""} | places | pod)
    assert list(scratch.rglob("paddock.db")) and not root.exists()


def test_a_copy_of_the_program_needs_only_the_systems_c_library(paddock, tmp_path, tiny_artifact):
    folder, authorities = tmp_path / "volume", tmp_path / "authorities.pem"
    authorities.write_text("private")
    for _ in range(2):  # a pod that is restarted runs its init container again
        paddock.run("copy-self", folder, env={"SSL_CERT_FILE": authorities})
    assert (folder / "paddock-runtime" / "ca-certificates.crt").read_text() == "private"

    listing = subprocess.run(["ldd", folder / "paddock"], capture_output=True, text=True).stdout
    found = dict(re.findall(r"(\S+) => (\S+)", listing))
    outside = {name.split(".")[0] for name, path in found.items() if str(folder) not in path}
    assert "libcurl.so.4" in found
    assert outside <= {"libanl", "libc", "libdl", "libm", "libpthread", "libresolv", "librt"}
    with Paddock(tmp_path, program=folder / "paddock") as copy:
        assert copy.worker(tiny_artifact).get("/info")["engine"] == "native"
