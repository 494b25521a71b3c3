"""The user's registry logins. A credential helper that does not work must not keep public images away."""

from __future__ import annotations

import shutil
from typing import Any

import docker.auth
import docker.credentials
import docker.errors

from scorecard.records import Json
from scorecard.util.text import listed

_FAILURES = (docker.errors.DockerException, docker.credentials.StoreError, ValueError)


class Logins:
    def __init__(self, api: Any) -> None:
        # The client has no public way to this, and asks every helper that it names before each build.
        self._config = api._auth_configs
        named = {self._config.creds_store, *self._config.cred_helpers.values()}
        self._broken = {name for name in named if name and not shutil.which(f"docker-credential-{name}")}
        self._forget_broken()

    def _forget_broken(self) -> None:
        if self._config.creds_store and self._config.creds_store in self._broken:
            del self._config["credsStore"]
        helpers = self._config.cred_helpers.items()
        self._config["credHelpers"] = {registry: name for registry, name in helpers if name not in self._broken}
        if self._config.is_empty:  # the client would read the file again
            self._config["auths"] = {"registry.invalid": {}}

    def for_image(self, repository: str) -> Json:
        """What to log in with for a pull, which is empty if there is nothing or its helper fails."""
        registry, _ = docker.auth.resolve_repository_name(repository)
        try:
            return dict(self._config.resolve_authconfig(registry) or {})
        except _FAILURES:
            self._broken.add(self._config.get_credential_store(registry))
            self._forget_broken()
            return {}

    def drop_failing_helpers(self) -> None:
        """Do without helpers if any of them fails, since the client would give up a classic build for it."""
        try:
            self._config.get_all_credentials()
        except _FAILURES:
            self._broken |= {self._config.creds_store, *self._config.cred_helpers.values()} - {None}
            self._forget_broken()

    def caveat(self) -> str:
        """A sentence for a pull that failed, with a space before it, if a helper could not be used."""
        if not self._broken:
            return ""
        helpers = listed(f"docker-credential-{name}" for name in sorted(self._broken))
        return f" Your Docker settings name {helpers}, which is not on PATH or failed, so no login came from there."
