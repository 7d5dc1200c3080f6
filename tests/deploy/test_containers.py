"""The container file and the Kubernetes objects, against the daemon that they describe."""

import json
import re
import subprocess

import pytest

from support.commands import primectl, succeed
from support.daemon import PATIENCE, ROOT, clean_environment, program

yaml = pytest.importorskip("yaml")

DEPLOYMENT, SERVICE = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
POD = DEPLOYMENT["spec"]["template"]
[CONTAINER] = POD["spec"]["containers"]
[PORT] = CONTAINER["ports"]


def instruction(name):
    return re.findall(rf"^{name} (.*)$", (ROOT / "deploy/Dockerfile").read_text(), re.M)[-1]


def test_names_and_ports_agree_from_the_service_to_the_daemon():
    assert SERVICE["spec"]["selector"] == POD["metadata"]["labels"]
    assert DEPLOYMENT["spec"]["selector"]["matchLabels"] == POD["metadata"]["labels"]
    assert SERVICE["spec"]["ports"][0]["targetPort"] == PORT["name"]
    assert instruction("EXPOSE") == str(PORT["containerPort"])
    assert f"PRIMED_LISTEN=0.0.0.0:{PORT['containerPort']}" in instruction("ENV").split()
    assert CONTAINER["image"] == succeed(program("primed"), "--version").strip().replace(" ", ":")


def test_the_pod_gets_a_gpu_and_can_start_without_root():
    assert CONTAINER["resources"]["limits"]["nvidia.com/gpu"] == 1
    # Kubernetes refuses runAsNonRoot for a user given by name.
    assert int(instruction("USER").split(":")[0]) > 0


@pytest.mark.parametrize("probe", ["startupProbe", "readinessProbe", "livenessProbe"])
def test_the_daemon_answers_each_probe(daemon, probe):
    assert CONTAINER[probe]["httpGet"]["port"] == PORT["name"]
    assert daemon.get(CONTAINER[probe]["httpGet"]["path"]).status == 200


def test_the_health_check_passes(daemon):
    name, *arguments = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
    assert name == "primectl"
    assert primectl(daemon.url, *arguments).returncode == 0


def test_the_image_does_not_serve_without_a_gpu():
    settings = dict(entry.split("=") for entry in instruction("ENV").split())
    settings |= {entry["name"]: entry["value"] for entry in CONTAINER["env"]}
    done = subprocess.run(
        [program("primed"), "--listen=127.0.0.1:0", "--limit=1e6"],
        env=clean_environment({**settings, "CUDA_VISIBLE_DEVICES": ""}),
        capture_output=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 1
    assert b"--backend cuda" in done.stderr


def test_a_pod_has_time_to_drain():
    flags = succeed(program("primed"), "--help")
    drain = float(re.search(r"--drain-timeout.*\n.*default: ([\d.]+)", flags)[1])
    pause = float(CONTAINER["lifecycle"]["preStop"]["exec"]["command"][1])
    assert POD["spec"]["terminationGracePeriodSeconds"] > pause + drain + 1
