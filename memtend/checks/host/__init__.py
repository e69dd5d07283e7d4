"""Claims that DNS can settle."""

from memtend.checks.host.checker import HostClaim, check_hosts, host_claims

__all__ = ["HostClaim", "check_hosts", "host_claims"]
