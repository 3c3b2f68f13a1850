"""Lists that are written by hand, since they say more than the code's tables do, must still be whole."""

import re

from pages import text_of

SOURCE = ["src/*/*.cpp", "src/*/*.h", "python/backstay/**/*.py", "tests/drill/*.py"]


def spans_in(*pages):
    return set(re.findall(r"`([^`\n]+)`", text_of(*pages)))


def test_the_page_of_formats_lists_just_the_schemas_of_the_source():
    schema = re.compile(r"\bbackstay\.[a-z-]+/\d+")
    assert set(schema.findall(text_of("docs/formats.md"))) == set(schema.findall(text_of(*SOURCE)))


def test_every_metric_of_the_controller_and_the_replicator_is_listed():
    source = text_of("src/controller/fleet_metrics.cpp", "src/replica/*.cpp")
    names = set(re.findall(r'"backstay_(\w+)"', source))
    listed = spans_in("docs/controller-metrics.md", "docs/replication.md")
    assert len(names) > 30
    assert [name for name in names if not {name, f"backstay_{name}"} & listed] == []


def test_every_metric_of_a_job_is_listed():
    names = set(re.findall(r'^ +\("(\w+)", "', text_of("python/backstay/_run/metrics.py"), re.MULTILINE))
    assert len(names) > 5
    assert names - spans_in("docs/run-metrics.md") == set()


def test_every_key_of_the_controllers_configuration_is_listed():
    keys = set(re.findall(r'\{"([a-z_]+)",\s+[\[a-z]', text_of("src/controller/settings.cpp")))
    spans = spans_in(
        "docs/controller.md", "docs/slurm.md", "docs/kubernetes.md", "docs/node.md", "docs/probe.md"
    )
    assert len(keys) > 50
    assert keys - {word for span in spans for word in re.findall(r"\w+", span)} == set()
