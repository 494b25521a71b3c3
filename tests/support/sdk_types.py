"""Holds a request to the types of its vendor's own SDK."""

from collections.abc import Iterator
from functools import cache

from pydantic import ConfigDict, TypeAdapter


def validate(request):
    if check := _CHECKS.get(request.route):
        check(request)


@cache
def _adapter(kind):
    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid"))


def _typed_dict(kind, body):
    _drain(_adapter(kind).validate_python([body]))


def _drain(value):
    """pydantic checks the items of an Iterable only as they are read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for each in value:
            _drain(each)


def _anthropic(request):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    _typed_dict(MessageCreateParamsStreaming, request.body)


def _chat(request):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    # This field is the scripted server's own, and not OpenAI's.
    messages = [{key: each[key] for key in each if key != "reasoning_content"} for each in request.messages]
    _typed_dict(CompletionCreateParamsStreaming, {**request.body, "messages": messages})


def _responses(request):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    _typed_dict(ResponseCreateParamsStreaming, request.body)


def _gemini(request):
    from google.genai import types

    body = request.body
    assert set(body) <= {"contents", "system_instruction", "tools", "generationConfig"}
    for content in (*body["contents"], body.get("system_instruction", {})):
        types.Content.model_validate(content)
    for tool in body["tools"]:
        types.Tool.model_validate(tool)
    types.GenerationConfig.model_validate(body.get("generationConfig", {}))


def _bedrock(request):
    from botocore.session import get_session
    from botocore.validate import validate_parameters

    shape = get_session().get_service_model("bedrock-runtime").operation_model("ConverseStream").input_shape
    validate_parameters({**request.body, "modelId": "m"}, shape)


_CHECKS = {"anthropic": _anthropic, "openai": _chat, "responses": _responses, "gemini": _gemini, "bedrock": _bedrock}
