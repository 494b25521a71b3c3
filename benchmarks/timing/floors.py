"""The least that a runner could do: the calls in one sandbox, the check in a fresh one, and nothing recorded."""

import http.client
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from workload import VERIFY, Task, Workload, report


class Bubblewrap:
    """One bwrap for each call."""

    def __init__(self, start: "Task | Bubblewrap") -> None:
        self.folder = Path(tempfile.mkdtemp())
        if isinstance(start, Task):
            start.write(self.folder)
        else:
            shutil.copytree(start.folder, self.folder, dirs_exist_ok=True)

    def run(self, command: str) -> tuple[int, str]:
        system = [word for name in ("/usr", "/bin", "/lib", "/lib64") for word in ("--ro-bind-try", name, name)]
        own = ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", str(self.folder), "/work"]
        words = [
            "bwrap",
            "--unshare-all",
            "--die-with-parent",
            *system,
            *own,
            "--chdir",
            "/work",
            "bash",
            "-c",
            command,
        ]
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        return done.returncode, done.stdout.decode()

    def close(self) -> None:
        shutil.rmtree(self.folder)


class Container:
    """One exec for each call."""

    def __init__(self, api: Any, image: str, start: "Task | Container") -> None:
        self.api = api
        host = api.create_host_config(network_mode="none")
        self.id = api.create_container(image, ["sh"], host_config=host, stdin_open=True, working_dir="/work")["Id"]
        files = start.tar() if isinstance(start, Task) else b"".join(api.get_archive(start.id, "/work")[0])
        api.put_archive(self.id, "/", files)
        api.start(self.id)

    def run(self, command: str) -> tuple[int, str]:
        process = self.api.exec_create(self.id, ["bash", "-c", command])["Id"]
        text = self.api.exec_start(process).decode()
        return self.api.exec_inspect(process)["ExitCode"], text

    def close(self) -> None:
        self.api.remove_container(self.id, force=True)


class AttachedShell:
    """One stream for each container, which carries the calls and the files."""

    def __init__(self, api: Any, image: str, start: "Task | AttachedShell", *, network_disabled: bool = False) -> None:
        self.api = api
        host = api.create_host_config(network_mode="none", log_config={"type": "none"})
        settings = {"stdin_open": True, "working_dir": "/work", "network_disabled": network_disabled}
        self.id = api.create_container(image, ["sh"], host_config=host, **settings)["Id"]
        self.stream = api.attach_socket(self.id, {"stdin": 1, "stdout": 1, "stream": 1})
        api.start(self.id)
        files = start.files if isinstance(start, Task) else {name: start.ask(f"cat {name}")[1] for name in start.names}
        self.names = list(files)
        self.ask("; ".join(f"printf %s {shlex.quote(text)} >{name}" for name, text in files.items()))

    def ask(self, line: str) -> tuple[int, str]:
        from docker.utils.socket import next_frame_header, read_exactly

        mark, heard = os.urandom(8).hex(), ""
        os.write(self.stream.fileno(), f"{line}; echo {mark}$?\n".encode())
        while mark not in heard:
            if (size := next_frame_header(self.stream)[1]) < 0:
                raise EOFError("The container's shell ended.")
            heard += read_exactly(self.stream, size).decode()
        text, _, status = heard.partition(mark)
        return int(status), text

    def run(self, command: str) -> tuple[int, str]:
        return self.ask(f"bash -c {shlex.quote(command)} </dev/null 2>&1")

    def close(self) -> None:
        self.api.remove_container(self.id, force=True)


def attempt(open_sandbox: Callable[[Any], Any], url: str, task: Task) -> bool:
    address = urlsplit(url)
    messages = [{"role": "user", "content": task.prompt}]
    with closing(http.client.HTTPConnection(address.netloc)) as endpoint, closing(open_sandbox(task)) as sandbox:
        while True:
            body = json.dumps({"model": "scripted", "messages": messages}).encode()
            endpoint.request("POST", f"{address.path}/chat/completions", body)
            message = json.load(endpoint.getresponse())["choices"][0]["message"]
            if "tool_calls" not in message:
                break
            call = message["tool_calls"][0]
            command = json.loads(call["function"]["arguments"])["command"]
            messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": sandbox.run(command)[1]}]
        with closing(open_sandbox(sandbox)) as fresh:
            return fresh.run(VERIFY)[0] == 0


def main() -> None:
    workload, kind = Workload.from_arguments(), sys.argv[2]
    open_sandbox: Callable[[Any], Any] = Bubblewrap
    if kind != "bubblewrap":
        import docker

        kinds = {"exec": Container, "shell": AttachedShell, "bare": partial(AttachedShell, network_disabled=True)}
        open_sandbox = partial(kinds[kind], docker.from_env().api, workload.image)
    with ThreadPoolExecutor(workload.jobs) as pool:
        report(sum(pool.map(partial(attempt, open_sandbox, workload.url), workload.attempts)))


if __name__ == "__main__":
    main()
