import pytest

from bnnmix.runtime.resources import group_limits

UNLIMITED = "9223372036854771712"  # what version 1 writes for no limit


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"memory.max": "500"}, 500),
        ("0::/a/b:c", {"a/memory.max": "700", "a/b:c/memory.max": "max", "z/memory.max": "1"}, 700),
        ("0::/a/b", {"a/memory.max": "700", "a/b/memory.max": "300"}, 300),
        (
            "5:cpu,cpuacct:/z\n4:memory:/slurm/job/step\n0::/",
            {
                "memory/memory.limit_in_bytes": UNLIMITED,
                "memory/z/memory.limit_in_bytes": "1",
                "memory/slurm/job/memory.limit_in_bytes": "900",
                "memory/slurm/job/step/memory.limit_in_bytes": UNLIMITED,
            },
            900,
        ),
        ("4:memory:/docker/1f2e", {"memory/memory.limit_in_bytes": "400"}, 400),
        ("0::/a", {"a/memory.max": "max"}, None),
        (None, {"memory.max": "200"}, 200),
        (None, {}, None),
    ],
)
def test_the_tightest_group_sets_the_limit(membership, files, expected, tmp_path):
    for name, text in files.items():
        path = tmp_path / "mount" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    if membership:
        (tmp_path / "cgroup").write_text(membership + "\n")
    assert min(group_limits(tmp_path / "cgroup", tmp_path / "mount"), default=None) == expected
