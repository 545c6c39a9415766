"""Starts an adapter in every Python beneath `pawmark run` or in a service, and then steps aside.

Any version of Python may load this file, so it uses no recent syntax.
"""

import os
import sys

_is_fit = sys.version_info[:2] >= (3, 9)
if _is_fit and os.environ.get("PAWMARK_SOCKET") and not os.environ.get("PAWMARK_RELAY"):
    from _pawmark import boot

    boot.start()
elif _is_fit and (os.environ.get("PAWMARK_RELAY") or os.environ.get("PAWMARK_SERVICE")):
    from _pawmark import service

    service.start()

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _here]
sys.path_importer_cache.pop(_here, None)

# Load the module of this name that would have been found without Pawmark.
_self = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _self)
