"""The model's tools. Each acts inside the sandbox, with no more than BusyBox has."""

from __future__ import annotations

import io
import posixpath
import re
from dataclasses import dataclass, replace
from shlex import quote

from scorecard.agents import editing
from scorecard.agents.calls import BadCall
from scorecard.errors import Cancelled, TooLarge
from scorecard.protocols import Job, Output
from scorecard.records import Json
from scorecard.util.text import count, duration, listed

SEEN_OUTPUT = 30_000  # bytes
LARGEST_EDIT = 10_000_000
_LEAST_TIME = 1.0  # the calls of a reply that was paid for still run when the attempt's time is up
_SKIPPED = " -o ".join(f"-name {name}" for name in (".git", "node_modules", ".venv", "__pycache__"))
_GLOB_PARTS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Result:
    """What a tool gave. `text` is for the model, and `output` for the archive when the model saw only a part."""

    text: str
    output: str | None = None
    exit_code: int | None = None
    error: bool = False

    @staticmethod
    def of(output: Output | str) -> Result:
        """Cut some output down to what a model may see."""
        if isinstance(output, str):
            output = Output(0, output.encode("utf-8", "backslashreplace"))
        text, whole = output.text(SEEN_OUTPUT), output.text()
        kept = whole if whole != text else None
        # Escapes make binary output several times longer than it was, and some providers reject a NUL.
        text = text.replace("\0", "\\x00")
        if len(text.encode()) > SEEN_OUTPUT + 100:
            text, kept = output.text(SEEN_OUTPUT // 4).replace("\0", "\\x00"), whole
        return Result(text, kept)


class Toolbox:
    """The tools for one call. Each method but `use` is a tool, as prompts.yml describes it to the model."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._timeout = min(job.command_timeout, max(job.meter.remaining, _LEAST_TIME))

    def use(self, name: str, arguments: Json) -> Result:
        """Run the tool of that name. A mistake of the model's raises BadCall."""
        if self._job.meter.purse.stopping.is_set():
            raise Cancelled
        for key in ("command", "path", "pattern", "glob"):
            if "\0" in arguments.get(key, ""):
                raise BadCall(f"`{key}` holds a NUL character, which a shell cannot take.")
        result: Result = getattr(self, name)(**arguments)
        return result

    def bash(self, command: str) -> Result:
        """Run a command, and give the model its output and status."""
        output = self._job.sandbox.exec(command, timeout=self._timeout)
        result = Result.of(output)
        text = "\n".join(filter(None, (result.text.removesuffix("\n"), self._ending(output))))
        if not text.strip():
            text = "(no output)"
        return replace(result, text=text, exit_code=output.exit_code)

    def read(self, path: str, offset: int = 1, limit: int = 2000) -> Result:
        """Show a file's lines with their numbers."""
        if limit < 1 or offset < 0:
            raise BadCall("`offset` and `limit` must be 1 or more.")
        first = max(offset, 1)
        # It stops at a whole line, so that the model can go on from there.
        program = (
            f"NR >= {first + limit} || size > {SEEN_OUTPUT - 2000} "
            '{ print "[The file goes on. Read on with offset " NR ".]"; exit } '
            f'NR >= {first} {{ print NR "\\t" $0; size += length($0) + 8 }} '
            f'END {{ if (NR < {first}) print "[The file has " NR " lines.]" }}'
        )
        return self._run(f"{self._require_file(path)}; LC_ALL=C awk {quote(program)} < {self._path(path)}")

    def write(self, path: str, content: str) -> Result:
        self._save(path, content.encode())
        return Result(f"Wrote {count(len(content.encode()), 'byte')} to {path}.")

    def edit(self, path: str, old: str, new: str, all: bool = False) -> Result:
        """Replace a text in a file, where it occurs once or `all` is set."""
        if not old:
            raise BadCall("`old` is empty. Give the text to replace.")
        content = self._load(path)
        places = editing.find(content, old.encode())
        found = len(places)
        if not found:
            raise BadCall(f"`old` does not occur in {path}. It must match exactly, white space included.")
        if found > 1 and not all:
            lines = [str(line) for line in dict.fromkeys(editing.line_numbers(content, places))]
            where = f"on line {lines[0]}" if len(lines) == 1 else f"on lines {listed(lines, 10)}"
            raise BadCall(
                f"`old` occurs {found} times in {path}, {where}. Give more of the text around it, or set `all`."
            )
        if len(content) + found * (len(new.encode()) - len(old.encode())) > LARGEST_EDIT:
            raise BadCall(f"{path} would grow past {LARGEST_EDIT:,} bytes. Use a shell command.")
        self._save(path, editing.replace(content, places, old.encode(), new.encode()))
        return Result(f"Replaced {count(found, 'occurrence')} in {path}.")

    def grep(self, pattern: str, path: str = ".", glob: str = "*") -> Result:
        pattern = re.sub(r"(?<![\\\[])\\d", "[0-9]", pattern)  # models write it, and POSIX would match a letter d
        search = f"grep -HnIsE -e {quote(pattern)} --"
        valid = f"{{ echo | {search} >/dev/null; [ $? -lt 2 ] || exit 2; }}"
        files = f"{self._files(path, glob)} | tr '\\n' '\\0'"
        return self._run(f"{valid}; {files} | xargs -0 {search} /dev/null; true", empty="No match.")

    def glob(self, pattern: str, path: str = ".") -> Result:
        return self._run(self._files(path, pattern), empty="No file matches.")

    def _files(self, path: str, glob: str) -> str:
        """Shell text that lists the matching files under `path`, in order."""
        root = self._path(path or ".")
        regex = _glob_regex(glob.removeprefix(f"{self._job.sandbox.workdir}/").removeprefix("./"), self._relative(path))
        return (
            f"[ -e {root} ] || {{ echo there is no {quote(path)}; exit 1; }}; "
            f"find -H {root} \\( {_SKIPPED} \\) ! -path {root} -prune -o -type f -print 2>/dev/null "
            f"| sed 's|^\\./||' | {{ grep -E -e {quote(regex)} || true; }} | LC_ALL=C sort"
        )

    def _relative(self, path: str) -> str:
        sandbox = self._job.sandbox
        if path.startswith("~/"):
            path = sandbox.home + path[1:]
        if path == sandbox.workdir:
            return "."
        return path.removeprefix(f"{sandbox.workdir}/")

    def _path(self, path: str) -> str:
        """The path as one shell word that no program takes for an option."""
        path = self._relative(path)
        return quote(path if path.startswith(("/", "./")) or path == "." else f"./{path}")

    def _require_file(self, path: str) -> str:
        return f"[ -f {self._path(path)} ] || {{ printf 'there is no file %s\\n' {quote(path)}; exit 1; }}"

    def _load(self, path: str) -> bytes:
        sink = io.BytesIO()
        try:
            status = self._job.sandbox.get(
                f"{self._require_file(path)}; cat {self._path(path)} 2>&1", sink, limit=LARGEST_EDIT
            )
        except TooLarge:
            raise BadCall(f"{path} is over {LARGEST_EDIT:,} bytes. Use a shell command.") from None
        if status:
            raise BadCall(sink.getvalue()[-500:].decode("utf-8", "replace").strip())
        return sink.getvalue()

    def _save(self, path: str, content: bytes) -> None:
        folder = self._path(posixpath.dirname(path) or ".")
        self._run(f"mkdir -p {folder} && cat > {self._path(path)}", stdin=content)

    def _run(self, script: str, *, stdin: bytes = b"", empty: str = "") -> Result:
        output = self._job.sandbox.exec(script, timeout=self._timeout, stdin=stdin)
        if output.timed_out:
            raise BadCall(self._ending(output))
        if output.exit_code:
            raise BadCall(output.text(2000).strip() or self._ending(output))
        return Result.of(output) if output.head else Result(empty)

    def _ending(self, output: Output) -> str:
        if output.timed_out:
            return f"[The command was killed at its time limit of {duration(self._timeout)}.]"
        if output.out_of_memory:
            return f"[Exit code {output.exit_code}. A process ran out of memory and was killed.]"
        return f"[Exit code {output.exit_code}.]" if output.exit_code else ""


def _glob_regex(glob: str, folder: str) -> str:
    """A POSIX regular expression for the paths that match, written from `folder` or from the project's root."""

    def escape(text: str) -> str:
        return re.sub(r"[.^$+(){}|\\\[*?]", r"\\\g<0>", text)

    def translate(match: re.Match[str]) -> str:
        part = match[0]
        if len(part) > 1 and part[0] == "{":
            return f"({'|'.join(tokens.sub(translate, each) for each in part[1:-1].split(','))})"
        if len(part) > 1 and part[0] == "[":
            return part.replace("[!", "[^", 1)
        return _GLOB_PARTS.get(part) or escape(part)

    tokens = re.compile(r"\*\*/?|\{[^{}]+\}|\[[^\]]+\]|.")
    start = f"^({escape(posixpath.normpath(folder))}/)?" if "/" in glob else "(^|/)"
    return f"{start}{tokens.sub(translate, glob)}$"
