"""Gathers the sorts of value, so that the code is searched once for them all."""

from collections.abc import Iterator, Sequence

from memtend.checks.base import Context
from memtend.checks.value.base import KIND, ValueClaim
from memtend.checks.value.constants import check_constants
from memtend.checks.value.lengths import LengthClaim, check_lengths, length_claims
from memtend.checks.value.ports import PortClaim, check_ports, port_claims
from memtend.checks.value.statements import ConstantClaim, constant_claims
from memtend.checks.value.variables import VariableClaim, check_variables, variable_claims
from memtend.checks.value.versions import VersionClaim, check_versions, version_claims
from memtend.findings import Finding
from memtend.reading import Reading


class ValueChecker:
    kind = KIND

    def extract(self, reading: Reading) -> Iterator[ValueClaim]:
        constants = list(constant_claims(reading))
        yield from constants
        yield from variable_claims(reading)
        if any(digit in reading.memory.text for digit in "0123456789"):
            yield from version_claims(reading)
            yield from length_claims(reading)
            yield from (port for port in port_claims(reading) if all(port.start != c.start for c in constants))

    def check(self, claims: Sequence[ValueClaim], context: Context) -> Iterator[Finding]:
        mentions = context.snapshot.sources.mentioning({word for claim in claims for word in claim.search_words})
        yield from check_versions([c for c in claims if isinstance(c, VersionClaim)], context)
        yield from check_lengths([c for c in claims if isinstance(c, LengthClaim)], context)
        yield from check_constants([c for c in claims if isinstance(c, ConstantClaim)], mentions, context)
        yield from check_ports([c for c in claims if isinstance(c, PortClaim)], mentions, context)
        yield from check_variables([c for c in claims if isinstance(c, VariableClaim)], mentions, context)
