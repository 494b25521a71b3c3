"""Starts the hooks in a sandbox's Python, and then gives way to the sitecustomize that it hides, if there is one.

Any Python must be able to parse this file. The hooks themselves need 3.7.
"""

import os
import sys

_folder = os.path.dirname(__file__)
if sys.hexversion >= 0x03070000:
    __import__("scorecard_hooks").install()

sys.path[:] = [entry for entry in sys.path if entry != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    sys.modules["sitecustomize"] = _this
    if "sitecustomize" not in str(error):
        raise
