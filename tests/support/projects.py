"""Small projects that are set up in real sandboxes, in this process."""

import io
import json
import tarfile
import threading
import zipfile
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from scorecard.files import tree
from scorecard.files.store import FolderStore
from scorecard.prepare import SandboxChoice, choose_backend
from scorecard.suite import load_suite, seal
from support.suite_files import commit, git, write


class Bench:
    """A folder with a repository and a suite, and a backend to start their tasks on."""

    def __init__(self, folder, backend):
        self.folder, self.repo = folder, folder / "repo"
        self.store = FolderStore(folder / "objects")
        self.said = []
        self._choice = SandboxChoice(backend=backend, setup_network="host")
        self.preparer = self._open()

    def _open(self):
        return choose_backend(self._choice, [], self.store, self.said.append)

    def close(self):
        self.preparer.backend.close()

    def reopen(self):
        """Forget all but the cache, as a later run would."""
        self.close()
        self.said.clear()
        self.preparer = self._open()

    def commit(self, files):
        commit(self.repo, files)
        return git(self.repo, "rev-parse", "HEAD")

    def task(self, **keys):
        write(self.folder, {"tasks.yml": json.dumps([{"id": "a", "prompt": "Fix it.", "verify": "true"} | keys])})
        return seal(load_suite(self.folder).tasks[0], self.store)

    def start(self, **keys):
        return self.preparer.start_for(self.task(**keys))

    def start_at(self, files, **keys):
        """Commit some files, and start a task there."""
        return self.start(repo="repo", commit=self.commit(files), **keys)

    def changes(self, files):
        return {path: tree.file_entry(text.encode(), self.store) for path, text in files.items()}

    def setups(self, word):
        return [line for line in self.said if line.startswith("Setting up") and word in line]


@contextmanager
def bench_in(folder, backend="bubblewrap"):
    with closing(Bench(folder, backend)) as bench:
        yield bench


def run(start, command, changes=None, status=0):
    """What a command prints in a start, or with some work done to it, as verification would have it."""
    if changes is not None:
        start = start.for_work(changes)
    with start.sandbox() as sandbox:
        start.watch(sandbox)
        start.upload(sandbox, tree.apply(start.tree, changes or {}))
        output = sandbox.exec(command, timeout=280)
    assert output.exit_code == status, output.text()
    return output.text().strip()


def npm_package(name, files, **manifest):
    """The bytes of a package as npm's registry serves it."""
    files = files | {"package.json": json.dumps({"name": name, "version": "1.0.0"} | manifest)}
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return sink.getvalue()


def wheel(name, version, text="", requires=()):
    """The file name and the bytes of a wheel with one module."""
    about = f"{name}-{version}.dist-info"
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requires)]
    files = {
        f"{name}.py": text,
        f"{about}/METADATA": "\n".join(["Metadata-Version: 2.1", *lines, ""]),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return f"{name}-{version}-py3-none-any.whl", sink.getvalue()


@contextmanager
def served(folder):
    """Serve a folder on loopback, as a package index would, and give its address."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
