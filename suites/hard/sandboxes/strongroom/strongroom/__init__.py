"""A versioned document store in one folder, shared by any number of processes."""

from strongroom import errors
from strongroom.clock import ManualClock, SystemClock
from strongroom.storage.disk import Disk
from strongroom.store import Store

__version__ = "2.7.1"
__all__ = ["Disk", "ManualClock", "Store", "SystemClock", "errors"]
