"""A Ray of several nodes on loopback, in a process of its own, and the programs that use it."""

import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

from bridgezone.platform.ray_start import safe_variables

PROGRAM = str(Path(sys.executable).with_name("bridgezone"))
PATIENCE = 600


def wait_for(condition, process=None):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class LoopbackCluster:
    """Its nodes share a disk, but each works in a folder of its own."""

    def __init__(self, folder, **variables):
        self.folder = folder
        (folder / "ray").mkdir()
        self.environment = os.environ | variables | safe_variables(folder)
        self.environment |= {
            "RAY_TMPDIR": str(folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
        }
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            cwd=folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address, self.dashboard = self._ask("add head")

    def add(self, name, group=""):
        """`group` is what an autoscaler marks its nodes with."""
        self._ask(f"add {name} {group}")

    def kill(self, name):
        self._ask(f"kill {name}")

    def start(self, *arguments, cwd, program=PROGRAM):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        environment = self.environment | {"RAY_ADDRESS": self.address}
        return subprocess.Popen([program, *arguments], cwd=cwd, env=environment, **pipes)

    def run(self, *arguments, **options):
        return finished(self.start(*arguments, **options))

    def close(self):
        self.process.communicate(timeout=PATIENCE)

    def _ask(self, request):
        print(request, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("ready "):
                return line.split()[1:]
        raise RuntimeError("The cluster has ended.")


def finished(process):
    try:
        output = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def _serve():
    from ray.cluster_utils import Cluster

    home, cluster, nodes = Path.cwd(), Cluster(), {}
    try:
        for request in sys.stdin:
            verb, name, *group = request.split()
            if verb == "kill":
                cluster.remove_node(nodes.pop(name), allow_graceful=False)
                # Until it is known to be dead, the next command would count on its resources.
                cluster.wait_for_nodes(timeout=PATIENCE)
            else:
                (home / name).mkdir(exist_ok=True)
                os.chdir(home / name)
                os.environ["BRIDGEZONE_CACHE"] = str(home / name / "cache")
                options = {"labels": {"ray.io/node-group": group[0]}} if group else {}
                # Or a node that unpacks a job's folder replaces the one that another is in.
                options["temp_dir"] = str(home / name)
                if not nodes:
                    options |= {"include_dashboard": True, "dashboard_port": 0, "no_monitor": True}
                    # Another test's Ray may hold the default port, through which jobs are sent.
                    options["dashboard_agent_listen_port"] = 0
                    # So that a lost node is noticed in seconds.
                    options["_system_config"] = {"health_check_period_ms": 500}
                nodes[name] = cluster.add_node(num_cpus=1, num_gpus=1, **options)
                # As `ray start` does. Without it, a job would join any Ray on this machine.
                (home / name / "ray_current_cluster").write_text(cluster.address)
            print("ready", cluster.address, cluster.webui_url, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    _serve()
