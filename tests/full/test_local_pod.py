"""The stand-in kubelet meets pods whose test has ended, and must take that as a real one does."""

from types import SimpleNamespace

import pytest

from tests.support.local_pod import CannotStart, LocalPod


def test_a_pod_whose_program_goes_while_it_starts_waits_and_can_start_later(tmp_path):
    program = tmp_path / "paddock"
    container = {
        "image": str(program),
        "command": ["paddock", "quantize"],
        "envFrom": [{"secretRef": {"name": "any"}}],
        "volumeMounts": [],
    }
    pod = {
        "metadata": {"name": "late", "namespace": "test"},
        "spec": {"containers": [container], "volumes": [{"name": "work"}]},
    }

    def start(while_starting) -> LocalPod:
        program.write_text("#!/bin/sh\nexit 3\n")
        program.chmod(0o700)
        api = SimpleNamespace(find=lambda *_: while_starting() or {"data": {}})
        return LocalPod(api, pod, tmp_path / "pod")

    with pytest.raises(CannotStart, match="ImagePullBackOff"):
        start(program.unlink)
    assert start(lambda: None).process.wait() == 3
