"""`validate_exports.py FOLDER` checks each line of its `.atif` and `.otlp` files."""

import base64
import json
import sys
from pathlib import Path

from google.protobuf.json_format import ParseDict
from harbor.models.trajectories import Trajectory
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ID_KEYS = ("traceId", "spanId", "parentSpanId")


def with_base64_ids(fields: dict) -> dict:
    """OTLP JSON differs from protobuf's own JSON in that ids are hex."""
    return fields | {
        key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in ID_KEYS if key in fields
    }


def validate_otlp(line: bytes) -> None:
    request = ParseDict(json.loads(line, object_hook=with_base64_ids), ExportTraceServiceRequest())
    spans = [span for each in request.resource_spans for scope in each.scope_spans for span in scope.spans]
    ids = {(span.trace_id, span.span_id) for span in spans}
    assert 0 < len(ids) == len(spans), "no spans, or an id stands twice"
    for span in spans:
        assert (len(span.trace_id), len(span.span_id)) == (16, 8), span
        assert span.start_time_unix_nano <= span.end_time_unix_nano, span
        assert not span.parent_span_id or (span.trace_id, span.parent_span_id) in ids, span


def main(folder: Path) -> None:
    for form, validate in (("atif", Trajectory.model_validate_json), ("otlp", validate_otlp)):
        paths = sorted(folder.glob(f"*.{form}"))
        assert paths, f"nothing was written as {form}"
        for path in paths:
            try:
                for line in path.read_bytes().splitlines():
                    validate(line)
            except Exception as error:
                error.add_note(f"in {path.name}")
                raise
        print(f"{form}: {len(paths)} exports are valid")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
