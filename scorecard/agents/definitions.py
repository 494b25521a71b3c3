"""From the value of `--agent` to a definition that a run can archive, and from a definition to an agent."""

from __future__ import annotations

import json
import os
from pathlib import Path

import yaml

from scorecard.agents.loop import LoopAgent
from scorecard.agents.python import PythonAgent, describe_class
from scorecard.errors import SuiteError, UsageError
from scorecard.protocols import Agent
from scorecard.provider import request_params
from scorecard.provider.usage import Prices
from scorecard.records import BASELINES, Json, ModelSettings
from scorecard.util.text import nearest

_HERE = Path(__file__).parent
_INHERITED_KEYS = ("system", "tools", "calls")
_LOOP_KEYS = (*_INHERITED_KEYS, "instructions")


def preset_names() -> list[str]:
    return sorted(path.stem for path in (_HERE / "presets").glob("*.yml"))


def load_definition(name: str) -> Json:
    """Read an agent's definition, from a preset's name, FILE.yml or module:Class."""
    if name in preset_names():
        path = _HERE / "presets" / f"{name}.yml"
        return _complete(_read_our_own(path), path)
    if name.lower().endswith((".yml", ".yaml")):
        return _load_file(Path(name).expanduser())
    if ":" in name:
        return describe_class(name)
    known = [*preset_names(), *BASELINES]
    raise UsageError(
        f"There is no agent `{name}`.{nearest(name, known)} Choose from {', '.join(known)}, "
        "or give your own as FILE.yml or module:Class."
    )


def build_agent(definition: Json, settings: ModelSettings, prices: Prices) -> Agent:
    """Make the agent that a definition describes."""
    if "command" in definition:
        from scorecard.agents.command.agent import CommandAgent

        return CommandAgent(definition, settings, prices)
    kind = PythonAgent if "class" in definition else LoopAgent
    return kind(definition, request_params(settings))


def _read_our_own(path: Path) -> Json:
    content: Json = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return content


def _load_file(path: Path) -> Json:
    from scorecard.suite import read_yaml

    if not path.is_file():
        raise UsageError(
            f"There is no agent file {path}.{nearest(path.name, (p.name for p in path.parent.glob('*.y*ml')))}"
        )
    written: Json = read_yaml(path, json.loads((_HERE / "agent.schema.json").read_bytes()))
    if written.get("name", path.stem) in BASELINES:
        raise SuiteError(f"{path}: that name belongs to a baseline. Give the agent another `name`.")
    if "command" in written:
        strays, reason = [key for key in _LOOP_KEYS if key in written], "has no effect beside `command`"
    else:
        strays, reason = (
            [key for key in written if key not in (*_LOOP_KEYS, "name", "description")],
            "needs a `command`",
        )
    if strays:
        raise SuiteError(*(f"{path}: `{key}` {reason}." for key in strays))
    if written.get("calls") == "fenced" and written.get("tools", ["bash"]) != ["bash"]:
        raise SuiteError(f"{path}: with `calls: fenced` the only tool is `bash`. Leave `tools` out.")
    definition = _complete(written, path)
    text = json.dumps(definition)
    for variable, value in os.environ.items():
        if variable.endswith(("_API_KEY", "_AUTH_TOKEN")) and len(value.strip()) >= 12 and value.strip() in text:
            raise SuiteError(
                f"{path} holds the value of {variable}, which would reach the sandbox and the archive. "
                "Take it out: the agent gets a token for its model in $SCORECARD_API_KEY."
            )
    return definition


def _complete(written: Json, path: Path) -> Json:
    """Fill in the defaults and the wording, so that a resumed run says the same to the model after an upgrade."""
    definition = {"name": path.stem, **written}
    if "files" in definition:
        from scorecard.agents.command.files import read_files

        definition["files"] = read_files(definition["files"], path.parent)
    if "command" in definition:
        return definition
    base = _read_our_own(_HERE / "presets" / ("text.yml" if written.get("calls") == "fenced" else "full.yml"))
    definition = {**definition, **{key: base[key] for key in _INHERITED_KEYS if key in base and key not in written}}
    prompts = _read_our_own(_HERE / "prompts.yml")
    tools = [_tool_definition(name, prompts["tools"][name]) for name in definition["tools"]]
    return {**definition, "tool_definitions": tools, "feedback": prompts["feedback"]}


def _tool_definition(name: str, tool: Json) -> Json:
    parameters = {"type": "object", "properties": tool["properties"], "required": tool["required"]}
    return {
        "type": "function",
        "function": {"name": name, "description": tool["description"], "parameters": parameters},
    }
