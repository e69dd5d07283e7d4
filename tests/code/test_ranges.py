import pytest

from memtend.code.ranges import Range, parse_version


@pytest.mark.parametrize(
    ("requirement", "admitted", "refused", "lowest"),
    [
        (">=3.9,!=3.10.*", "3.9 3.11 3", "3.8 3.10 3.10.4", (3, 9, 0)),
        ("~=2.4", "2 2.9", "2.3 3", (2, 4, 0)),
        ("~> 1.10.2", "1.10", "1.9 1.11", (1, 10, 2)),
        ("^20 || >=22", "20 22 24", "18 21", (20, 0, 0)),
        ("^0.4.2", "0.4", "0.5", (0, 4, 2)),
        ("1.2 - 1.4", "1.3 1.4", "1.5", (1, 2, 0)),
        (">=1.2, <2", "1.9", "2", (1, 2, 0)),
        ("latest", "1 99", "", ()),
        (">=banana", "1", "", ()),
    ],
)
def test_what_a_range_admits(requirement, admitted, refused, lowest):
    versions = [*admitted.split(), *refused.split()]

    assert [version for version in versions if Range(requirement).admits(parse_version(version))] == admitted.split()
    assert Range(requirement).lowest == lowest
