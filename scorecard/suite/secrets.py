"""Spot what looks like a credential. What is reported is its kind, never its value."""

from __future__ import annotations

import re
from functools import cache

from scorecard.protocols import Store
from scorecard.records import Tree

_CHUNK = 1 << 20
_OVERLAP = 1024
# Each pattern starts with fixed bytes, which keeps the search quick.
_KINDS = (
    ("a private key", rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){0,40}[A-Za-z0-9+/:, -]{20}"),
    ("an Anthropic API key", rb"sk-ant-[\w-]{24,200}"),
    ("an OpenAI-style API key", rb"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{24,200}|[A-Za-z0-9]{32,200})"),
    ("a Google API key", rb"AIza[\w-]{35}"),
    ("an AWS access key", rb"A[KS]IA[A-Z0-9]{16}\b"),
    ("a GitHub token", rb"gh[pousr]_[A-Za-z0-9]{36}"),
    ("a GitHub token", rb"github_pat_\w{40,200}"),
    ("a GitLab token", rb"glpat-[\w-]{20}"),
    ("a Slack token", rb"xox[abprs]-\d[\w-]{20,200}"),
    ("a Stripe key", rb"sk_live_[A-Za-z0-9]{20}"),
    ("an npm token", rb"npm_[A-Za-z0-9]{36}"),
    ("a PyPI token", rb"pypi-AgE[\w-]{40}"),
    ("a Hugging Face token", rb"hf_[A-Za-z0-9]{34}\b"),
    ("a password in a URL", rb"://[\w.%+-]{1,64}:[^\s:@/$<{%'\"]{8,128}@(?!localhost|127\.)[\w-]{1,63}\.[\w.-]{2,60}"),
)
_PLACEHOLDER = re.compile(rb"example|password@|changeme|your[_-]|xxxxxx|0000000|\*\*\*", re.IGNORECASE)


def secret_kinds(data: bytes) -> list[str]:
    """List the kinds of secret in some bytes, each with its article, like `a GitHub token`."""
    kinds = (kind for kind, pattern in _patterns() if any(map(_is_real, pattern.finditer(data))))
    return list(dict.fromkeys(kinds))


def find_secrets(tree: Tree, store: Store) -> list[str]:
    """Give a sentence for each file that seems to hold a secret."""
    sentences = []
    for path, entry in tree.items():
        if not entry.digest:
            continue
        kinds: dict[str, None] = {}
        with store.open(entry.digest) as file:
            tail = b""
            while chunk := file.read(_CHUNK):
                kinds |= dict.fromkeys(secret_kinds(tail + chunk))
                tail = chunk[-_OVERLAP:]
        if kinds:
            sentences.append(f"{path} holds what looks like {' and '.join(kinds)}.")
    return sentences


@cache
def _patterns() -> list[tuple[str, re.Pattern[bytes]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in _KINDS]


def _is_real(found: re.Match[bytes]) -> bool:
    before = found.string[max(found.start() - 2, 0) : found.start()]
    inside_a_word = found[0][:1].isalpha() and before[-1:].isalnum() and before not in (b"\\n", b"\\t", b"\\r")
    return not inside_a_word and not _PLACEHOLDER.search(found[0])
