"""Imports litellm once, so that it fetches nothing, prints nothing and changes no request behind our back."""

from __future__ import annotations

import gc
import logging
import os
import threading
import warnings
from types import FunctionType
from typing import Any

_ENVIRONMENT = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it loads any .env file that it finds
    "LITELLM_RUST": "false",  # its Rust routes have an HTTP client of their own
}
_FRAME_SLOTS = 1 << 15
_importing = threading.Lock()
_litellm: Any = None


def warm_up() -> None:
    """Import litellm, which takes seconds. Call it in a thread while other work starts."""
    load_litellm()


def is_loaded() -> bool:
    """Say whether litellm can be used without a wait."""
    return _litellm is not None


def load_litellm() -> Any:
    """Return the litellm module, importing it the first time."""
    global _litellm
    with _importing:
        if _litellm is None:
            collecting = gc.isenabled()
            gc.disable()  # the import makes many objects and almost no garbage
            try:
                _litellm = _import_in_large_frame()
                gc.freeze()
            finally:
                if collecting:
                    gc.enable()
    return _litellm


def _import_in_large_frame() -> Any:
    """Run `_import` with room for all the calls that it makes.

    CPython maps a block of memory for frames whenever calls outgrow the last, and unmaps it when they return. Imports
    cross that edge over ten thousand times. A large frame gets a block of twice its size, which holds them all.
    """
    return FunctionType(_import.__code__.replace(co_stacksize=_FRAME_SLOTS), globals())()


def _import() -> Any:
    os.environ.update(_ENVIRONMENT)
    import litellm
    import openai.resources.chat  # noqa: F401  (else the first calls of all jobs would import it at once, on the clock)
    from litellm.llms.custom_httpx.http_handler import HTTPHandler, get_default_headers, get_ssl_configuration

    from scorecard.provider.tap import Tap

    litellm.suppress_debug_info = True
    litellm.drop_params = False
    litellm.modify_params = False
    tap = Tap(verify=get_ssl_configuration(), headers=get_default_headers())
    litellm.client_session = tap
    # The one patch, for the routes that ignore `client_session`. It is why litellm's version range is narrow.
    HTTPHandler.create_client = lambda handler: tap
    logging.getLogger("LiteLLM").disabled = True  # its messages can quote a key
    warnings.filterwarnings("ignore", message="Pydantic serializer warnings")
    return litellm
