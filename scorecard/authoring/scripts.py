"""Files carried inside a shell script, for an answer that neither a folder nor a patch can hold."""

import base64
import posixpath
from shlex import quote

from scorecard.protocols import Store
from scorecard.records import Changes


def script_writing(changes: Changes, folder: str, store: Store) -> str:
    """Shell text that makes these changes under a folder. It needs no more than BusyBox has."""
    lines = []
    for path, entry in sorted(changes.items(), key=lambda item: item[1] is not None):
        target = quote(f"{folder}/{path}")
        lines.append(f"rm -rf {target}")
        if entry is None:
            continue
        lines.append(f"mkdir -p {target if entry.kind == 'dir' else quote(posixpath.dirname(f'{folder}/{path}'))}")
        if entry.target:
            lines.append(f"ln -s -- {quote(entry.target)} {target}")
        elif entry.digest:
            data, end = store.read(entry.digest), f"END_{entry.digest[:12]}"
            # Scripts are read as text, so only plain text with LF ends can stand as it is.
            text = data.decode("ascii") if data.isascii() else ""
            if text.endswith("\n") and text.replace("\n", "").replace("\t", "").isprintable():
                lines.append(f"cat > {target} <<'{end}'\n{text}{end}")
            else:
                lines.append(f"base64 -d > {target} <<'{end}'\n{base64.encodebytes(data).decode()}{end}")
            lines.append(f"chmod {entry.mode:o} {target}")
    return "".join(f"{line}\n" for line in lines)
