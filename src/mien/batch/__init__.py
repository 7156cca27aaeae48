"""Running many inputs: in this process, on local workers or on a cluster, and again after an interruption."""
