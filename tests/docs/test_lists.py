"""Lists that are written by hand, since they say more than the code's tables do, must still be whole."""

import re

from pages import text_of

SOURCE = ["src/*/*.cpp", "src/*/*.h", "python/backstay/**/*.py", "tests/drill/*.py"]


def spans_in(*pages):
    return set(re.findall(r"`([^`\n]+)`", text_of(*pages)))


def test_the_page_of_formats_lists_just_the_schemas_of_the_source():
    schema = re.compile(r"\bbackstay\.[a-z-]+/\d+")
    assert set(schema.findall(text_of("docs/formats.md"))) == set(schema.findall(text_of(*SOURCE)))


def test_every_key_of_the_controllers_configuration_is_listed():
    keys = set(re.findall(r'\{"([a-z_]+)",\s+[\[a-z]', text_of("src/controller/settings.cpp")))
    spans = spans_in(
        "docs/controller.md", "docs/slurm.md", "docs/kubernetes.md", "docs/node.md", "docs/probe.md"
    )
    assert len(keys) > 50
    assert keys - {word for span in spans for word in re.findall(r"\w+", span)} == set()
