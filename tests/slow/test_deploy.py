"""The deployment files, judged by their own tools. `make test-image` installs those."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from support import ROOT, free_port, serving, wait_for

TOOLS, BIN = ROOT / ".tools/bin", Path(sys.executable).parent


def output(*command):
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def test_the_dockerfile_passes_hadolint():
    assert output(BIN / "hadolint", "Dockerfile") == ""


@pytest.mark.parametrize(
    ("profile", "more"), [("", set()), ("gpu", {"linelens-gpu"}), ("monitoring", {"mosquitto", "prometheus"})]
)
def test_each_compose_profile_is_valid(profile, more):
    services = yaml.safe_load(output(TOOLS / "docker-compose", "--profile", profile, "config"))["services"]
    assert set(services) == {"linelens", *more}
    assert can_save(services["linelens"]["environment"])
    mounts = [
        Path(mount["source"]) for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"
    ]
    assert all(path.exists() for path in mounts if path.name != "my-models")


@pytest.mark.parametrize(("overlay", "gpus"), [("base", None), ("gpu", 1), ("replicas", None)])
def test_the_manifests_fit_the_kubernetes_schema(tmp_path, overlay, gpus):
    manifests = output(TOOLS / "kubectl", "kustomize", f"deploy/kubernetes/{overlay}")
    (tmp_path / "all.yaml").write_text(manifests)
    assert output(BIN / "kubernetes-validate", "--strict", tmp_path / "all.yaml").count("passed") == 3
    (pods,) = (each for each in yaml.safe_load_all(manifests) if each["kind"] == "StatefulSet")
    (container,) = pods["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"].get("nvidia.com/gpu") == gpus
    flags = output(BIN / "linelens", "serve", "--help")
    assert all(variable["name"] in flags for variable in container["env"])
    variables = {each["name"]: each.get("value") for each in container["env"]}
    assert can_save(variables) == (pods["spec"]["replicas"] == 1)


def can_save(variables):
    """Whether recipes lie in the volume, and are supplied from the mount."""
    return (variables["LINELENS_RECIPES"], variables.get("LINELENS_RECIPES_FROM")) == ("/data/recipes", "/recipes")


def test_prometheus_scrapes_with_the_key(tmp_path):
    (tmp_path / "key").write_text("secret")
    address = f"127.0.0.1:{free_port()}"

    def is_up():
        try:
            reply = httpx.get(f"http://{address}/api/v1/query?query=linelens_device", trust_env=False)
            return reply.is_success and reply.json()["data"]["result"]
        except httpx.TransportError:
            return False

    with serving(tmp_path, environment={"LINELENS_API_KEY": "secret"}, until="/healthz") as server:
        config = (ROOT / "deploy/monitoring/prometheus.yml").read_text()
        config = config.replace("/run/secrets/linelens-key", "key").replace("linelens:8000", f"127.0.0.1:{server.port}")
        (tmp_path / "prometheus.yml").write_text(config)
        prometheus = subprocess.Popen([TOOLS / "prometheus", f"--web.listen-address={address}"], cwd=tmp_path)
        try:
            assert wait_for(is_up, 60)[0]["value"][1] == "1"
        finally:
            prometheus.kill()
