"""Calls to models, through litellm. Importing this package does not import litellm."""

from scorecard.provider.catalogue import retirement_warning
from scorecard.provider.client import open_model
from scorecard.provider.endpoint import Endpoint, full_name, is_local, resolve_endpoint
from scorecard.provider.failures import Failure, classify, scrub
from scorecard.provider.library import warm_up
from scorecard.provider.params import check_model, request_params
from scorecard.provider.retries import Retries

__all__ = [
    "Endpoint",
    "Failure",
    "Retries",
    "check_model",
    "classify",
    "full_name",
    "is_local",
    "open_model",
    "request_params",
    "resolve_endpoint",
    "retirement_warning",
    "scrub",
    "warm_up",
]
