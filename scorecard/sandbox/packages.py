"""This machine's package indexes, proxies and certificates, for set-up under `--setup-network host`."""

from __future__ import annotations

import configparser
import contextlib
import os
import re
from pathlib import Path

from scorecard.util.text import decode_saved

_PROXIES = re.compile(r"(?i)(https?|all|no)_proxy")
_INDEXES = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX|INDEX_URL|EXTRA_INDEX_URL|INSECURE_HOST)|(?i:npm_config_(registry|proxy|https_proxy))"
    r"|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|COREPACK_NPM_REGISTRY|GO(PROXY|SUMDB|NOSUMDB|NOPROXY|PRIVATE)"
    r"|CARGO_(HTTP_PROXY|REGISTRIES_\w+_INDEX)|RUSTUP_(DIST_SERVER|UPDATE_ROOT)"
)
_PIP_KEYS = ("index-url", "extra-index-url", "trusted-host", "proxy", "cert")
_NPM_KEYS = re.compile(r"(?m)^\s*((?:@[\w.-]+:)?registry|proxy|https-proxy|noproxy|cafile)\s*=\s*(\S+)")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")


def proxies() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _PROXIES.fullmatch(name)}


def package_settings(folder: str) -> tuple[dict[str, str], dict[str, bytes]]:
    """Variables, and the files that they expect in `folder`. It is outside $HOME, so none of this is captured."""
    variables = proxies() | {name: value for name, value in os.environ.items() if _INDEXES.fullmatch(name)}
    pip = _pip_settings()
    npm = dict(_NPM_KEYS.findall(_text(os.environ.get("NPM_CONFIG_USERCONFIG", "~/.npmrc"))))
    bundles = [*_SYSTEM_BUNDLES, pip.pop("cert", ""), npm.pop("cafile", ""), *map(os.environ.get, _CERTIFICATES)]
    for key, value in pip.items():
        if reachable := [word for word in value.split() if not word.startswith(("file:", "/"))]:
            variables[_pip_variable(key)] = " ".join(reachable)
    files = {}
    if npm:
        files["npmrc"] = "".join(f"{key}={value}\n" for key, value in npm.items()).encode()
        variables["NPM_CONFIG_USERCONFIG"] = f"{folder}/npmrc"
    # Only the certificates: a PEM file may hold a private key too.
    text = "\n".join(_text(path) for path in dict.fromkeys(bundles) if path)
    if found := re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text):
        files["certificates.pem"] = "".join(f"{each}\n" for each in dict.fromkeys(found)).encode()
        variables |= dict.fromkeys(_CERTIFICATES, f"{folder}/certificates.pem")
    return variables, files


def _pip_settings() -> dict[str, str]:
    user = os.environ.get("XDG_CONFIG_HOME", "~/.config")
    paths = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", f"{user}/pip/pip.conf")
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = lambda optionstr: optionstr.lower().replace("_", "-")  # type: ignore[method-assign]
    for path in (*paths, os.environ.get("PIP_CONFIG_FILE", "")):
        with contextlib.suppress(configparser.Error):
            parser.read_string(_text(path))
    saved = {key: value for name in ("global", "install") if name in parser for key, value in parser[name].items()}
    return {key: value for key in _PIP_KEYS if (value := os.environ.get(_pip_variable(key), saved.get(key)))}


def _pip_variable(key: str) -> str:
    return "PIP_" + key.upper().replace("-", "_")


def _text(path: str) -> str:
    try:
        return decode_saved(Path(path).expanduser().read_bytes())
    except OSError:
        return ""
