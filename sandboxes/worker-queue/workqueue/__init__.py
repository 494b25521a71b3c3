from workqueue.broker import Broker, Job, Lease, QueueFull
from workqueue.clock import ManualClock

__all__ = ["Broker", "Job", "Lease", "ManualClock", "QueueFull"]
