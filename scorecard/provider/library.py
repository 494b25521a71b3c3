"""Imports litellm once, so that it fetches nothing, prints nothing and changes no request behind our back."""

from __future__ import annotations

import gc
import logging
import os
import threading
import warnings
from typing import Any

_ENVIRONMENT = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it loads any .env file that it finds
}
_importing = threading.Lock()
_litellm: Any = None


def warm_up() -> None:
    """Import litellm, which takes seconds. Call it in a thread while other work starts."""
    load_litellm()


def is_loaded() -> bool:
    return _litellm is not None


def load_litellm() -> Any:
    global _litellm
    with _importing:
        if _litellm is None:
            collecting = gc.isenabled()
            gc.disable()  # the import makes many objects and almost no garbage
            try:
                _litellm = _import()
                gc.freeze()
            finally:
                if collecting:
                    gc.enable()
    return _litellm


def _import() -> Any:
    os.environ.update(_ENVIRONMENT)
    import httpx
    import litellm
    import openai.resources.chat  # noqa: F401  (else the first calls of all jobs would import it at once, on the clock)
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    litellm.suppress_debug_info = True
    litellm.drop_params = False
    litellm.modify_params = False
    # One pool for all of litellm's OpenAI clients, each of which would otherwise keep sockets open.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=64)
    litellm.client_session = litellm.client_session or httpx.Client(
        verify=get_ssl_configuration(), limits=limits, follow_redirects=True
    )
    logging.getLogger("LiteLLM").disabled = True  # its messages can quote a key
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings")
    return litellm
