"""Random strings are masked in any syntax, and readable code and ids stay."""

import base64
import random
import string

import pytest

from acp_timeline import export
from acp_timeline.projections import redact
from acp_timeline.projections.redaction import MASK, Redactor
from acp_timeline.testing.wire import prompt, say, stop, timeline, tool_call, tool_update

# All are made up.
SECRET = "Zq8mT4vN1xK7pR2sWb5Ld9Hc"
COMMIT = "3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b"
UUID = "5adbfd0f-98c2-4fd8-b8c7-cc6f4df7ddd2"
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(600)).decode()
masked = Redactor().text


@pytest.mark.parametrize(
    "form",
    [
        "@@",
        "requests.get(url, auth=('me', '@@'))",
        "db.example.com:5432:app:app:@@",
        "echo @@ | docker login",
        "/srv/hooks/@@/status",
        "名前@@です",
        r'"one\n@@"',
        "\x1b[31m@@\x1b[0m",
    ],
)
@pytest.mark.parametrize("secret", [SECRET, COMMIT[:32], COMMIT + COMMIT[:24], "q7/Kx+9Zm/wPd3/Ty8Lb+r2Vn"])
def test_the_random_string_alone_is_masked(form, secret):
    assert masked(form.replace("@@", secret)) == form.replace("@@", MASK)


@pytest.mark.parametrize(
    "alphabet",
    [
        string.ascii_letters + string.digits,
        string.ascii_letters + string.digits + "+/",
        string.ascii_letters + string.digits + "-_",
        string.ascii_lowercase + string.digits,
        string.ascii_uppercase + "234567",
        "0123456789abcdef",
    ],
)
def test_nearly_every_generated_key_is_masked(alphabet):
    source = random.Random(0)
    keys = ["".join(source.choices(alphabet, k=32)) for _ in range(200)]
    assert sum(len(masked(key).replace(MASK, "")) > 8 for key in keys) <= 2


@pytest.mark.parametrize(
    "text",
    [
        "from .cookies import (\n    RequestsCookieJar,\n    cookiejar_from_dict,\n    merge_cookies,\n)",
        "XMLHttpRequestEventTarget usedPkgNameFromPkgJson PKIX_RSA_PKCS1V15_4096",
        "x86_64-unknown-linux-gnu claude-3-5-sonnet-20241022 2026-01-01T10-00-00-000Z",
        "1767225600000000000 0xffff0000ffff0000 /wiki/%E4%B8%AD%E6%96%87%E7%BB%B4%E5%9F%BA",
        f"commit {COMMIT}\n\n    Fix the password form\n{COMMIT} refs/heads/main",
        f"{UUID} /media/report---{UUID}.pdf",
        f"image@sha256:{COMMIT + COMMIT[:24]}",
        f"![a](data:image/png;base64,{PNG})",
        f'{{"base64": "{PNG}"}}',
    ],
    ids=lambda text: text[:20],
)
def test_what_is_readable_or_public_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize("key", [COMMIT, UUID])
@pytest.mark.parametrize("form", ["secret = env.JWT_SECRET || '@@';", "$ printenv API_TOKEN\n@@"])
def test_a_key_in_the_form_of_a_commit_or_uuid_is_masked_after_its_name(form, key):
    assert masked(form.replace("@@", key)) == form.replace("@@", MASK)


def test_a_protocol_id_stays_wherever_it_is_named():
    id = "toolu_018ysy7RaX779zAYX5hddjGS"

    def chat(secret):
        return [
            prompt("go"),
            say(f"Starting {id} with {secret}"),
            tool_call(id, rawInput={"session_id": secret}),
            tool_update(id, status="failed"),
            stop(),
        ]

    assert Redactor().message(chat(SECRET)) == chat(MASK)
    assert redact(export(timeline(chat(SECRET)))) == export(timeline(chat(MASK)))
