import jsonschema
import pytest
from helpers import RECORDINGS, needs_shared
from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import Decoder, export, read, replay
from acp_timeline.projections import export_schema
from acp_timeline.testing.anything import any_traffic, local_events
from acp_timeline.testing.wire import say, timeline


def closed(schema):
    """It allows no other keys, so a key that the types lack is found."""
    for each in (schema, *schema["$defs"].values()):
        each["additionalProperties"] = False
    return jsonschema.Draft202012Validator(schema)


EXACT = closed(export_schema())


@given(any_traffic(), st.lists(local_events(), max_size=3))
def test_it_describes_every_key_of_any_export(messages, local):
    decoder = Decoder()
    EXACT.validate(export(replay([*(event for each in messages for event in decoder.feed(each)), *local])))


@needs_shared
@pytest.mark.parametrize(
    "path", sorted(RECORDINGS.glob("adapters/*v2*/live.jsonl")), ids=lambda path: path.parent.name
)
def test_it_describes_real_exports(path):
    EXACT.validate(export(replay(read(path))))


def test_it_refuses_a_wrong_value_and_allows_a_later_key():
    jsonschema.Draft202012Validator.check_schema(export_schema())
    data, validator = export(timeline(say("a"))), jsonschema.Draft202012Validator(export_schema())
    data["sessions"][0]["turns"][0]["items"][0]["later"] = 1
    assert validator.is_valid(data)
    data["sessions"][0]["turns"][0]["items"][0]["text"] = 5
    assert not validator.is_valid(data)
