"""Sends one request of the built-in loop.

litellm finds the address and the credentials, translates messages, tools and parameters, and builds the request. It
does not read the reply: its usage figures mix buckets and fill gaps with guesses, its stream hides the raw events,
and its exceptions carry statuses that no server sent. Only for an API that has no dialect does it do the whole call.
"""

from __future__ import annotations

import json
import pickle
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from scorecard.provider.connection import timeouts
from scorecard.provider.dialects import CHAT, dialect_at
from scorecard.provider.dialects.base import Dialect, Turn
from scorecard.provider.failures import Failure, classify, scrub
from scorecard.provider.framing import parse_json
from scorecard.provider.incoming import Outgoing, Unsent, transport_failure
from scorecard.provider.library import load_litellm
from scorecard.provider.replay import STAND_IN
from scorecard.provider.usage import find_usage
from scorecard.records import Json

if TYPE_CHECKING:
    import httpx

    from scorecard.provider.tap import Tapped

_AWS_SCOPE = re.compile(r"AWS4-HMAC-SHA256 Credential=[^/]+/\d+/(?P<region>[^/]+)/(?P<service>[^/]+)/")
_AWS_SIGN_IN = ("aws_session_name", "aws_profile_name", "aws_role_name", "aws_sts_endpoint", "aws_external_id")
_NO_CREDENTIALS = ("NoCredentialsError", "DefaultCredentialsError", "ProfileNotFound", "RefreshError")


@dataclass
class Sender:
    """Sends litellm's `arguments` once. It tells `outgoing` which API that turned out to be, and what was sent."""

    outgoing: Outgoing
    arguments: Json
    turns: Mapping[str, Turn]
    stream: bool
    own_dialect: Dialect | None = None  # None when litellm read the reply
    stream_has_own_path: bool = False

    def send(self, patience: float) -> httpx.Response:
        """Return the response once its headers have come."""
        import httpx

        from scorecard.provider.tap import Tapped

        call = Tapped()
        try:
            result = _through_litellm(self.arguments, call)
        except Exception as error:
            if call.response is not None and call.response.is_error and _has_cause(error, "HTTPStatusError"):
                return call.response
            raise Unsent(self._failure_from(error)) from None
        if isinstance(result, httpx.Request):
            return load_litellm().client_session.send(self._finished(result, patience), stream=True)  # type: ignore[no-any-return]
        if call.response is None:
            raise Unsent(Failure("library", "litellm made a call that scorecard could not see or count.", billed=True))
        self.outgoing.body = parse_json(call.response.request.content) or {}
        usage = find_usage(parse_json(call.response.content))[1]
        return httpx.Response(200, json={**json.loads(result.model_dump_json(exclude_none=True)), "usage": usage})

    def _finished(self, built: httpx.Request, patience: float) -> httpx.Request:
        """Put the model's own turns into litellm's request, and ask for a stream."""
        import httpx

        dialect = dialect_at(built.url.path)
        assert dialect is not None
        body = json.loads(built.read())
        self.own_dialect = self.outgoing.dialect = dialect
        self.outgoing.body = body
        dialect.replay(body, self.turns)
        dialect.add_defaults(body)
        url = built.url
        if self.stream:
            url = httpx.URL(dialect.ask_for_stream(str(url), body))
            self.stream_has_own_path = url.path != built.url.path
        content = json.dumps(body, separators=(",", ":")).encode()
        if STAND_IN.encode() in content:
            raise Unsent(Failure("library", "litellm built a request in which the model's turns have no place."))
        headers = {name: value for name, value in built.headers.items() if name != "content-length"}
        if scope := _AWS_SCOPE.match(headers.get("authorization", "")):
            headers = self._signed_again(str(url), content, headers, scope)
        extensions = {"timeout": timeouts(patience).as_dict()}
        return httpx.Request("POST", url, headers=headers, content=content, extensions=extensions)

    def _signed_again(self, url: str, content: bytes, headers: dict[str, str], scope: re.Match[str]) -> dict[str, str]:
        """Amazon's signature covers the address and the body, which have changed."""
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from litellm.llms.bedrock.base_aws_llm import BaseAWSLLM

        sign_in = {name: self.arguments.get(name) for name in _AWS_SIGN_IN}
        credentials = BaseAWSLLM().get_credentials(aws_region_name=scope["region"], **sign_in)
        request = AWSRequest("POST", url, data=content, headers={"content-type": "application/json"})
        SigV4Auth(credentials, scope["service"], scope["region"]).add_auth(request)
        return headers | {name.lower(): value for name, value in request.headers.items()}

    def _failure_from(self, error: Exception) -> Failure:
        key = self.outgoing.key
        for cause in reversed(list(_causes(error))):
            if _is_a(cause, "TransportError"):
                return transport_failure(cause, key)
        text = scrub(plain_reason(error), key)
        if _has_cause(error, "UnsupportedParamsError"):
            return Failure("parameter", text)
        if _has_cause(error, *_NO_CREDENTIALS):
            return Failure("key", text)
        failure = classify(getattr(error, "status_code", 500), text, None, self.outgoing.params)
        return replace(failure, status=None)  # no server sent it


def rehearse(arguments: Json) -> Json:
    """Return the parameters that litellm would send for these arguments, or raise its error. It connects nowhere."""
    from scorecard.provider.tap import Tapped

    request = _through_litellm(arguments, Tapped(rehearsal=True))
    return (dialect_at(request.url.path) or CHAT).parameters(json.loads(request.read()))


def plain_reason(error: Exception) -> str:
    """Return litellm's message without its prefixes, its traceback and its advice to drop parameters."""
    text = re.sub(r"^(litellm\.\w+: )+", "", str(error))
    return re.split(r"To drop|\nTraceback", text)[0].strip()


def _through_litellm(arguments: Json, call: Tapped) -> Any:
    """Return the request that litellm built or, for an API that has no dialect, its reading of the reply."""
    from scorecard.provider.tap import BuiltRequest, tapped

    litellm = load_litellm()
    arguments = pickle.loads(pickle.dumps(arguments))  # litellm edits what it is given, and deepcopy is slow
    before = tapped.set(call)
    try:
        return litellm.completion(**arguments, num_retries=0, max_retries=0)
    except BuiltRequest as built:
        return built.request
    finally:
        tapped.reset(before)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):  # a chain can be a ring
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _has_cause(error: BaseException, *names: str) -> bool:
    return any(_is_a(cause, *names) for cause in _causes(error))


def _is_a(error: BaseException, *names: str) -> bool:
    # By name, because the providers' SDKs bring more than one HTTP library, and are not all installed.
    return any(kind.__name__ in names for kind in type(error).__mro__)
