"""Secrets as tools really print them, and in every place where an output holds them."""

import base64

import pytest
from helpers import run, save

from acp_timeline.projections.redaction import MASK, Redactor
from acp_timeline.testing.wire import prompt, request, result, say, stop, tool_call

SECRET = "Zq8madeUp3Value7x"
TOKEN = "ghp_" + "A1b2C3d4E5f6G7h8I9j0K1l2M3n4"
PLAIN = Redactor()
FORMS = [
    "- name: DB_PASSWORD\n  value: @@",
    "password: |\n  @@",
    "DB_PASSWORD=my dog @@",
    "password: my dog @@",
    "AWS_SECRET_ACCESS_KEY=/abc/@@",
    "DATABASE_URL=postgres://me:ab/@@@db/app",
    '"api_keys": ["first1234", "@@"]',
    '"api_keys": [\n  "first1234",\n  "@@"\n]',
    "api_keys:\n  - first1234\n  - @@",
    'variable "db_password" {\n  type = string\n  default = "@@"\n}',
    "| password | @@ |",
    "| user | password | role |\n|---|---|---|\n| ann | first1234 | a |\n| bob | @@ | b |",
    " id | token | password\n----+----+---\n  1 | x | @@",
    "user,password\nann,first1234\nbob,@@",
    "name,password,note\n,first1234,\nbob,@@,x",
    "password\t@@",
    "whsec_@@aaaaaaaaaaaa",
]
MARGINS = [
    "",
    "{n:>6}\t",
    "{n:>6}→",
    "{n}: ",
    "{n:05}| ",
    "+",
    "-",
    "> ",
    "conf/app.yml:{n}:",
    "app.yml-{n}-",
    "{n} +",
]


def behind(margin, text):
    return "".join(margin.format(n=n) + line + "\n" for n, line in enumerate(text.split("\n"), 12))


@pytest.mark.parametrize("margin", MARGINS)
def test_a_secret_is_masked_behind_any_margin(margin):
    shown = [PLAIN.text(behind(margin, form.replace("@@", SECRET))) for form in FORMS]
    assert [each for each in shown if SECRET in each or "first1234" in each or "my dog" in each] == []


@pytest.mark.parametrize(
    "text",
    [
        "| password | string | The user's password |",
        "| name | password | note |\n|---|---|---|\n| type | required | x |",
        'secrets = ["DB_PASSWORD", "API_KEY"]',
        "user, password\nname, value",
        'tokens = ["while", "return"]',
        "Password: must be at least eight letters",
        "http://localhost:5173/@vite/client",
        "    password = read_password(prompt)",
    ],
)
@pytest.mark.parametrize("margin", ["", "{n:>6}\t", "+"])
def test_code_and_docs_stay_readable(text, margin):
    assert PLAIN.text(behind(margin, text)) == behind(margin, text)


def test_a_command_keeps_its_words():
    assert PLAIN.text(f"API_KEY={SECRET} npm start") == f"API_KEY={MASK} npm start"
    assert PLAIN.text("PGPASSWORD=plain psql -h db") == f"PGPASSWORD={MASK} psql -h db"


def test_every_output_masks_what_a_cut_masks(tmp_path):
    blob = base64.b64encode(f"API_KEY={SECRET}".encode()).decode()
    path = save(
        tmp_path / "chat.jsonl",
        request("providers/set", 4, headers={"X-Gateway": "plainwords"}),
        result(4, anything="plainwords"),
        prompt("go"),
        say(TOKEN[:2], "m"),
        tool_call("c"),
        say(TOKEN[2:] + " and on", "m"),
        say({"type": "resource", "resource": {"uri": "file:///w/.env", "blob": blob}}),
        stop(),
    )
    forms = [["--format", form] for form in ("text", "markdown", "json", "html", "atif")]
    shown = [run("replay", path, "--redact", "--full", *flags).stdout for flags in forms]
    shown += [run("replay", "-", "--follow", "--redact", input=path.read_text()).stdout]
    shown += [run("cut", path, "--redact").stdout]
    assert all("and on" in each for each in shown)
    assert [word for word in ("plainwords", TOKEN[10:], blob) if word in "".join(shown)] == []
