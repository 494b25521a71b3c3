"""Commands that start and ask PostgreSQL and Redis. Those that ask need no client in the sandbox."""

import shlex
import socket

POSTGRES_COMMAND = (
    "PATH=$PATH:$(ls -d /usr/lib/postgresql/*/bin | tail -n 1); "
    "initdb --no-sync -U postgres /tmp/db && postgres -D /tmp/db"
)
_POSTGRES_CLIENT = r"""
import socket, struct, sys
link = socket.create_connection((sys.argv[1], 5432)).makefile("rwb")
def send(kind, body):
    link.write(kind + struct.pack("!i", len(body) + 4) + body)
    link.flush()
    while kind != b"Z":
        kind, size = struct.unpack("!ci", link.read(5))
        body = link.read(size - 4)
        if kind == b"E":
            sys.exit(body)
        if kind == b"D":
            print(body[6:].decode())
send(b"", b"\0\3\0\0user\0postgres\0\0")
send(b"Q", sys.argv[2].encode() + b"\0")
"""
ASK_POSTGRES = f"python3 -c {shlex.quote(_POSTGRES_CLIENT)}"  # then a host and a query


def ask_redis(request, host="localhost", port=6379):
    """A bash command that prints the first line of Redis's answer."""
    return f"(exec 3<>/dev/tcp/{host}/{port} && echo '{request}' >&3 && head -n 1 <&3 | tr -d '\\r')"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
