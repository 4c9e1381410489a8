import base64
import copy

import pytest
from helpers import IMAGE, allow, output, permission
from hypothesis import given
from hypothesis import strategies as st

from acp_timeline import export
from acp_timeline.projections import redact
from acp_timeline.projections.redaction import MASK, Redactor
from acp_timeline.projections.safe_text import json_text
from acp_timeline.projections.views import to_html, to_markdown, to_text
from acp_timeline.testing.wire import (
    prompt,
    request,
    result,
    say,
    stop,
    timeline,
    tool_call,
    tool_update,
    update,
    user,
)

VIEWS = [to_text, to_markdown, to_html, json_text]
# All are made up, and put together here so that no scanner takes them for real ones.
TOKEN = "sk-" + "a1B2" * 8
FAKE = "fake1" * 3
BEGIN, END = (f"-----{edge} RSA PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))
PLAIN = Redactor()


def data(*messages):
    return export(timeline(*messages))


def redacted_items(*messages):
    return redact(data(*messages))["sessions"][0]["turns"][0]["items"]


@pytest.mark.parametrize("view", VIEWS)
def test_redaction_sees_through_chunks(view):
    def halves(make):
        return [make(f"key {TOKEN[:9]}"), make(TOKEN[9:])]

    chat = data(
        halves(user),
        halves(say),
        halves(lambda part: update("tool_call_content_chunk", toolCallId="c", content=output(part))),
        halves(lambda part: tool_update("d", _meta={"terminal_output": {"terminal_id": "d", "data": part}})),
    )
    assert TOKEN in view(chat)
    assert "a1B2" not in view(redact(chat))


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (
            "/home/ada/a C:\\Users\\Ada\\b /Users/ada",
            "/home/[redacted]/a C:\\Users\\[redacted]\\b /Users/[redacted]",
        ),
        ("Authorization: Bearer abc.def.123", "Authorization: Bearer [redacted]"),
        ('export API_KEY="hunter2222"', 'export API_KEY="[redacted]"'),
        ("postgres://me:hunter2@db/x", "postgres://me:[redacted]@db/x"),
        ("ghp_" + "x" * 36 + " AKIA" + "X" * 16, "[redacted] [redacted]"),
        (
            "\x1b[31mghp_xxxx\x1b[0m" + "x" * 30 + " \x1b[32mAPI_KEY\x1b[0m=hunter2222",
            "\x1b[31m[redacted] \x1b[32mAPI_KEY\x1b[0m=[redacted]",
        ),
        ("redis://:hunter2@h a://me:p@ss@db/x", "redis://:[redacted]@h a://me:[redacted]@db/x"),
        ('password: "two words" --db-password hunter2', 'password: "[redacted]" --db-password [redacted]'),
        ("Read home/ada/a.py, my-home/view/a.py", "Read home/[redacted]/a.py, my-home/view/a.py"),
        ("CREATE USER a WITH PASSWORD 'pw9'", "CREATE USER a WITH PASSWORD '[redacted]'"),
        ("machine h login bob password pw9x", "machine h login bob password [redacted]"),
        ("/x/-home-ada-project", "/x/-home-[redacted]-project"),
        ("token = lexer.next_token()", "token = lexer.next_token()"),
        (f"{BEGIN}\nabc", "[redacted]"),
        ("Project Falcon's message", "Project [redacted]'s [redacted]"),
        (
            "A task-management-overview, Basic authentication",
            "A task-management-overview, Basic authentication",
        ),
    ],
)
def test_what_is_redacted(text, masked):
    (item,) = redact(data(say(text)), ["Falcon|message", "q*"])["sessions"][0]["turns"][0]["items"]
    assert (item["kind"], item["text"]) == ("message", masked)


def test_values_under_secret_names_are_redacted():
    given_input = {"password": "a b", "env": [{"name": "MY_TOKEN", "value": "x"}], "maxTokens": 5}
    (item,) = redact(data(tool_call("c", rawInput=given_input)))["sessions"][0]["turns"][0]["items"]
    assert item["raw_input"] == {
        "password": "[redacted]",
        "env": [{"name": "MY_TOKEN", "value": "[redacted]"}],
        "maxTokens": 5,
    }


def test_a_pattern_leaves_statuses_alone_and_may_be_one_string():
    (turn,) = redact(data(prompt("ended"), tool_call("c", status="completed"), stop()), "end|ed")["sessions"][
        0
    ]["turns"]
    assert (turn["prompt"]["text"], turn["items"][0]["status"], turn["stop_reason"]) == (
        "[redacted][redacted]",
        "completed",
        "end_turn",
    )


def test_a_state_is_not_taken_for_its_export():
    with pytest.raises(TypeError, match="export"):
        redact(timeline(say(TOKEN)))


ANY_VALUE = r"""
DB_PASS=@@
MYSQL_PWD=@@ mysql
export STRIPE_KEY=@@
SECRET_KEY_BASE=@@
API_KEY_PROD=@@
GITHUB_TOKEN_CI=@@
PGPASSWORD=@@
password   = "@@"
password = @@
api_key: str = "@@"
const clientSecret: string = '@@';
var dbPassword string = "@@"
token := "@@"
'password' => '@@',
os.environ["API_KEY"] = "@@"
connect(user="me", password="@@")
{\"accessToken\": \"@@\"}
spring.datasource.password: @@
//registry.invalid/:_authToken=@@
Server=db;Pwd=@@;User Id=me
<password>@@</password>
**Password:** @@
**API key**: `@@`
authorization: bearer @@
Authorization: Token @@
curl -H 'X-API-KEY: @@' x
Cookie: @@
{"name": "API_KEY", "value": "@@"}
https://a.invalid/?access_token=@@&page=2
curl -u demo:@@ https://a.invalid
tool --password @@ --verbose
tool --api-key=@@
["tool", "--password", "@@"]
mysql -u root -p@@ shop
docker login -u me -p @@ host
sshpass -p @@ ssh host
"""
RANDOM_VALUE = """
https://@@@git.invalid/a.git
https://a.invalid/?key=@@&sig=@@&code=@@
PROXY-AUTHORIZATION: SSO @@
stripe_key = "@@"
define('DB_PASSWORD', '@@');
ENV API_KEY @@
The password is @@ for now
"""
NEXT_LINE = [
    '[\n  "--password",\n  "@@"\n]',
    "- --token\n- @@\n",
    "- name: DB_PASSWORD\n  value: @@\n",
    "password: |\n  @@\n",
    "tool --password \\\n  @@",
]


@pytest.mark.parametrize(
    ("form", "secret"),
    [(form, secret) for form in ANY_VALUE.strip().split("\n") + NEXT_LINE for secret in (FAKE, "madeup")]
    + [(form, FAKE) for form in RANDOM_VALUE.strip().split("\n")]
    + [
        ("set-cookie: @@", "theme=dark; session=madeup"),
        ("Authorization: Digest @@", 'username="me", response="madeup"'),
        ("PASSWORD=@@ next", "made&up,#1;x"),
        ("PASSWORD=@@", "made(up"),
        ('password = "@@"', 'made \\" up' + "x" * 500),
        ("a\n@@\nb", f"{BEGIN}\nmadeup\n{END}"),
        ("\x1b]8;;https://a.invalid/?token=@@\x1b\\link", FAKE),
    ],
)
def test_the_secret_alone_is_masked(form, secret):
    shown = PLAIN.text(form.replace("@@", secret))
    assert shown == form.replace("@@", MASK) == PLAIN.text(shown)


ORDINARY = r"""
sorted(rows, key=len)
primary_key=True
max_tokens=4096
passed = 12
token_count = 123456
password_file = "secrets.txt"
def login(password: str, token: Optional[str] = None):
connect(password=password, api_key=self.api_key)
password = getpass()
API_KEY = os.environ["API_KEY"]
const token = accessToken;
apiKey: process.env.API_KEY,
token: string;
self.token = nextchar
name = input("Password: ") or "nobody"
"childSessionKey": "agent:main:0f503d47a1b2"
if token == "word":
API_KEY=${API_KEY}
Authorization: Bearer $TOKEN
headers = {"Authorization": f"Bearer {token}"}
PWD=/work/app
SORT_KEY = "name"
--- PASS: TestThing (0.00s)
author: someone
the token: this is how it works
git push -u origin main && mkdir -p build
docker run -u 1000:1000 -p 8080:80 app
docker login --password-stdin host
ssh://git@host.invalid/a.git
https://a.invalid/?key=name&page=2
"""


@pytest.mark.parametrize("code", [*ORDINARY.strip().split("\n"), f'line.startswith("{BEGIN}") or more'])
def test_ordinary_code_stays(code):
    assert PLAIN.text(code) == code


@pytest.mark.parametrize(
    "unit",
    ["key=", "token ", "password:", "://a:", "eyJ", "mysql ", "cookie:a=", " ", "a", "\x1b]", "token\n"],
)
def test_a_long_hostile_text_comes_through(unit):
    """At this length, a pattern that took quadratic time would hang."""
    text = unit * (200_000 // len(unit)) + f"\n\nAPI_KEY={FAKE}\n"
    assert PLAIN.text(text).endswith(f"\nAPI_KEY={MASK}\n")


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["--password", "made up", "file"], ["--password", MASK, "file"]),
        (
            ["-u", "me:madeup", "-H", "Cookie: a=b", "url"],
            ["-u", f"me:{MASK}", "-H", f"Cookie: {MASK}", "url"],
        ),
        (["-pmadeup", "shop"], [f"-p{MASK}", "shop"]),
        (["--token", "--verbose", "password:", "plain"], ["--token", "--verbose", "password:", "plain"]),
        ([BEGIN, "madeup", END, "after"], [MASK, "", "", "after"]),
    ],
)
def test_arguments_in_a_list(words, shown):
    (tool,) = redacted_items(tool_call("c", rawInput={"command": "mysql", "args": words}))
    assert tool["raw_input"] == {"command": "mysql", "args": shown}


def test_keys_with_one_mask_keep_both_values():
    (tool,) = redacted_items(tool_call("c", rawOutput={"/home/ada": 1, "/home/bob": 2}))
    assert tool["raw_output"] == {"/home/[redacted]": 1, "/home/[redacted] (2)": 2}


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("TOKEN=one\nn=1", "TOKEN=one\nn=2", "TOKEN=[redacted]\nn=2"),
        ("TOKEN=one\nSECRET=two", "TOKEN=new\nSECRET=two", "TOKEN=[redacted: changed]\nSECRET=[redacted]"),
        ("TOKEN=one\nTOKEN=two", "TOKEN=two\nTOKEN=two", "TOKEN=[redacted: changed]\nTOKEN=[redacted]"),
        ("TOKEN=one\nTOKEN=two", "TOKEN=two", "TOKEN=[redacted]"),
        ("n=1", "TOKEN=one", "TOKEN=[redacted]"),
        (f"{BEGIN}\none\n{END}", f"{BEGIN}\ntwo\n{END}", "[redacted: changed]"),
    ],
)
def test_a_changed_key_shows_as_a_change(old, new, shown):
    edit = {"type": "diff", "path": "/a", "oldText": old, "newText": new}
    call = tool_call("c", content=[edit], rawInput={"old_string": old, "new_string": new})
    (tool,) = redacted_items(call)
    assert (tool["content"][0]["old_text"], tool["content"][0]["new_text"]) == (PLAIN.text(old), shown)
    assert tool["raw_input"]["new_string"] == shown
    assert PLAIN.message(call)["params"]["update"]["content"][0]["newText"] == shown


def test_a_patch_keeps_the_marks_of_a_changed_private_key():
    shown = PLAIN.data({"patch": {"text": f" {BEGIN}\n-one\n+two\n {END}\n"}})
    assert shown["patch"]["text"] == f" {MASK}\n-{MASK}\n+{MASK}\n {MASK}\n"


def test_every_answer_to_a_form_is_masked_and_its_question_is_not():
    schema = {"type": "object", "properties": {"password": {"type": "string"}}}
    question = request(
        "elicitation/create", "e", sessionId="s1", mode="form", message="Hi", requestedSchema=schema
    )
    answer = result("e", action="accept", content={"word": "madeup", "n": 1234, "many": ["a"], "save": True})
    blank = {"word": MASK, "n": MASK, "many": [MASK], "save": True}
    assert redacted_items(prompt("q"), question, answer)[0]["content"] == blank
    assert PLAIN.message([question, answer]) == [question, result("e", action="accept", content=blank)]


def test_our_ids_counts_and_vocabulary_outlive_any_pattern():
    chat = data(
        prompt("q"), tool_call("c", kind="edit"), permission(), allow(), stop(usage={"totalTokens": 5})
    )
    assert redact(chat, ["edit|once|selected|tool|g0|i1"]) == chat
    assert all(view(redact(chat, ["."])) for view in VIEWS)


def test_ids_are_masked_and_still_link():
    chat = data(tool_call(TOKEN), tool_call("call 555"), tool_call("call 556"), permission(tool="call 556"))
    (session,) = redact(chat, ["s1", r"55\d"])["sessions"]
    ids = [item["tool_call_id"] for item in session["turns"][0]["items"]]
    assert (session["id"], ids) == (MASK, [f"{MASK} (2)", f"call {MASK}", *[f"call {MASK} (2)"] * 2])


def test_a_part_of_an_export_is_masked_as_within_the_whole():
    chat = data(prompt(TOKEN), tool_call("c", rawInput={"password": "madeup", "type": TOKEN}))
    before = copy.deepcopy(chat)
    turn = PLAIN.data(chat["sessions"][0]["turns"][0])
    assert turn == redact(chat)["sessions"][0]["turns"][0] and chat == before
    assert turn["items"][0]["raw_input"] == {"password": MASK, "type": MASK}


@pytest.mark.parametrize("start", [TOKEN[:6], "Zq8mT4vN1xK7", "eyJZq8madeUp3.eyJ"])
def test_the_start_of_a_token_is_masked_if_the_text_may_go_on(start):
    assert (PLAIN.text(f"a {start}"), PLAIN.text(f"a {start}", may_go_on=True)) == (f"a {start}", f"a {MASK}")


FRAGMENTS = [BEGIN, END, TOKEN, FAKE, "--password", "API_KEY", "value: ", ": |", "\x1b[1m", "\x1b", "- "]
TEXTS = st.lists(st.sampled_from([*FRAGMENTS, *NEXT_LINE, *'\n\n\n\r =:",\\']), max_size=14).map("".join)


@given(TEXTS, st.lists(st.integers(0, 120)))
def test_pieces_join_to_the_masked_whole(text, cuts):
    edges = [0, *sorted(cuts), None]
    pieces = [text[edges[n] : edges[n + 1]] for n in range(len(cuts) + 1)]
    shown = PLAIN.pieces(pieces)
    assert (len(shown), "".join(shown)) == (len(pieces), PLAIN.text(text))


def test_a_mask_stands_in_the_piece_where_its_secret_begins():
    assert PLAIN.pieces(["a ", TOKEN[:5], TOKEN[5:9], TOKEN[9:] + " b"]) == ["a ", MASK, "", " b"]


def test_a_message_keeps_its_structure_under_any_pattern():
    def messages(word, path):
        edit = {"type": "diff", "path": path, "newText": word}
        return [
            tool_call("c", word, kind="edit", status="failed", content=[edit], locations=[{"path": path}]),
            prompt(word, IMAGE),
            stop(usage={"totalTokens": 5}),
        ]

    assert Redactor([".{3,}"]).message(messages("word", "/srv/a")) == messages(MASK, f"/{MASK}")


def test_a_servers_variables_and_headers_are_masked():
    def opening(value):
        pairs = [{"name": "ANY", "value": value}]
        return request("session/new", 1, cwd="/w", mcpServers=[{"name": "a", "env": pairs, "headers": pairs}])

    assert PLAIN.message(opening("madeup")) == opening(MASK)


def test_a_terminals_output_is_masked_in_a_message():
    def chunks(text):
        encoded = base64.b64encode(b"\xff " + text.encode()).decode()
        return [
            update("terminal_output_chunk", terminalId="t", data=encoded),
            update("terminal_update", terminalId="t", output={"data": encoded}),
            tool_update("t", _meta={"terminal_output": {"terminal_id": "t", "data": text}}),
        ]

    assert PLAIN.message(chunks(f"a {TOKEN}")) == chunks(f"a {MASK}")
