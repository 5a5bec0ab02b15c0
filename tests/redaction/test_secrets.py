import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from changeover.redaction.secrets import REDACTED, redact
from tests.redaction.fakes import fill, key_lines, marker

TOKENS = """
    sk-ant-api03-«u93»AA sk-ant-oat01-«u95» sk-ant-ort01-«u95» sk-proj-«u120» sk-«a48» sk-or-v1-«h64» sk-«h32»
    AIza«u35» ya29.«u90»x 1//0«u60»x GOCSPX-«u28» xai-«a80» gsk_«a52» hf_«a34» AKIA«C16» «b40»
    ghp_«a36» github_pat_«a22»_«a59» glpat-«u20» xoxb-«d12»-«d13»-«a24» xapp-1-A«C10»-«d13»-«h64»
    sk_live_«a24» whsec_«a32» npm_«a36» pypi-AgEI«u150» «d10»:AA«u33» SG.«u22».«u43» SK«h32» «b86»==
    «a3»8Q~«u34» dop_v1_«h64» hvs.«u90» AGE-SECRET-KEY-1«C58» shpat_«h32» dapi«h32» key-«h32» «h32»-us12
    eyJ«u30».eyJ«u60».«u43» «a14».atlasv1.«a67» dp.st.prd.«a43» M«a25».«a6».«u38» pat«a14».«h64»
    acme_live_«a32» zq_«h40» corp-«a28» svc_«l32» «a40» ghp_«a30»_xxxxxx
""".split()  # noqa: SIM905
SURROUNDINGS = [
    "{}",
    "use {} for now",
    "it is {}.",
    "({})",
    '{{"text": "first\\n{}\\nlast"}}',
    "`{}`",
    "X={}",
    "\x1b[31m{}\x1b[0m",
    "キーは{}です",
    "one\r\n{}\r\n",
]
PLACES = r"""
DB_PASSWORD=§
export PGPASSWORD='§'
PASSWORD="§" ./run
{"password": "§", "user": "bob"}
{\"client_secret\":\"§\",\"user\":\"bob\"}
  password: §
secret = "§"
password = §
<password>§</password>
<add key="DbPassword" value="§"/>
- name: DB_PASSWORD¶  value: §
password: |¶  §¶user: bob
const apiKey = '§';
password: str = "§"
os.environ["API_KEY"] = "§"
os.getenv("SECRET_KEY", "§")
define('DB_PASSWORD', '§');
:password => "§"
Server=db;User Id=sa;Password=§;Encrypt=true
//registry.example.com/:_authToken=§
postgres://app:§@db.example.com:5432/app
redis://:§@cache
https://example.com/v1?access_token=§&page=2
Authorization: Bearer §
curl -H "Authorization: Token §" example.com
{"Authorization": "Basic §"}
X-Api-Key: §
Cookie: §
tool --password § --verbose
tool --token=§
mysql -u root -p§ app
curl -s -u bob:§ https://example.com
sshpass -p '§' ssh host
docker login -u bob -p § example.com
redis-cli -h cache -a § ping
aws configure set aws_secret_access_key §
ENV API_TOKEN §
CREATE USER bob IDENTIFIED BY '§';
machine example.com login bob password §
requests.get(url, auth=("bob", "§"))
the password is §
The password for the staging db is §, so use it.
set the password to `§`
use § as the password
log in with admin / §
**Password:** §
["--password", "§"]
<input type="password" value="§">
ConvertTo-SecureString "§" -AsPlainText
gh secret set API_KEY --body §
""".strip().splitlines()
WHOLE_CASES = [
    ('password = "§"', "correct horse battery staple"),
    ('"password": "§"', 'with \\" a quote'),
    ("passphrase: §", "correct horse battery staple"),
    ("POSTGRES_PASSWORD: §", "swordfish"),
    ("POSTGRES_PASSWORD: §", "MySecretPassword"),
    ("DB_PASSWORD=§", "blue_horse_staple"),
    ('the password is "§"', "open sesame"),
    ("API_KEYS=[§]", '"«a20»", "«a20»"'),
    ("DB_PASS=§", "letmein"),
    ("JWT_SECRET=§", "supersecretvalue"),
    ("PASSWORD=§", "a&b;c,d(e#9"),
    ("mongodb://bob:§@host/db", "p@ss/w0rd@x"),
    ("https://§@github.com/a/b.git", "«h40»"),
    ("https://a.blob.core.windows.net/c?sv=2024&sig=§", "«a20»%2B«a20»%3D"),
    ("https://b.s3.amazonaws.com/k?X-Amz-Signature=§&x=1", "«h64»"),
    ("https://hooks.slack.com/services/§", "T«C8»/B«C8»/«a24»"),
    ("https://discord.com/api/webhooks/§", "«d18»/«u68»"),
    ("https://api.telegram.org/bot§?a=1", "«d10»:AA«u33»"),
    ("Authorization: Digest §", 'username="bob", response="«h32»"'),
    ("Set-Cookie: §", "sid=«a12»; theme=dark"),
    ("HEROKU_API_KEY=§", "«h8»-«h4»-«h4»-«h4»-«h12»"),
    ("my key: §", "«h32»"),
    ("the token is § now", "«l24»"),
    ("x §", "ghp_«a10»\x1b[1m«a26»"),
    ("\x1b[1mpassword\x1b[0m=§", "«a9»7"),
    ("word\x1b[0m§", "AKIA«C16»"),
]
HARMLESS = r"""
fixed in «h40», see «h7» and build-«h40»
session «h8»-«h4»-«h4»-«h4»-«h12»
"integrity": "sha512-«b86»=="
golang.org/x/text v0.3.0 h1:«b43»=
--hash=sha256:«h64»
toolu_01«a22» msg_01«a22» call_«a24»
https://docs.google.com/document/d/«a44»/edit
/var/folders/zz/«l30»/T/MyProject2/src/AuthTokenProvider.tsx
ssh-ed25519 AAAAC3«a62» bob@laptop
API_KEY=<your-key> TOKEN=${TOKEN} SECRET=$SECRET password=xxx
OPENAI_API_KEY=sk-your-key-here
ANTHROPIC_API_KEY=sk-ant-...
GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
token: ${{ secrets.GITHUB_TOKEN }}
max_tokens: 4096, input_tokens=123456, token_limit = 200000
the token is expired, and the password is wrong.
The key is to keep the password reset flow simple.
password: must be at least 8 characters
password = os.environ["PW"]
def login(token: str, password: str | None = None):
Client(api_key=api_key, password=pw, token=self.token)
const token = await getToken();
password = input("Password: ") or ask("again")
{ password: hashedPassword, apiKey: process.env.API_KEY }
if password == "": pass
headers = {"Authorization": f"Bearer {token}"}
curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS"
postgres://user:${PASSWORD}@db/app and http://localhost:3000/@vite/client
git@github.com:a/b.git ssh://git@host:22/a
private_key = "/etc/ssl/server.pem"
PWD=/home/bob/app
PASS: test_login_2
cwd := e.git.GetCWDFromTranscript(path)
the password is SHA-256 hashed; use the --password option instead
"token": "^4.17.21"
________________________________ test_HTTP2ServerTLSv13HandshakeOK
mkdir -p build && docker run -p 8080:80 -u 1000:1000 app
docker login --password-stdin example.com
pip install sk-learn-contrib-lightning npm_config_registry_url
POST /api/webhooks/stripe-payment-events
""".strip().splitlines()


@pytest.mark.parametrize("shape", TOKENS)
def test_a_token_is_replaced_whole_wherever_it_stands(shape):
    token = fill(shape, Random(shape))
    for around in SURROUNDINGS:
        assert redact(around.format(token)) == around.format(REDACTED)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("shape", ["hunter«d1»!x", "«a19»7", "Tr0ub«d1»dor-3"])
def test_a_value_is_known_by_its_place_and_the_rest_stays(place, shape):
    place = place.replace("¶", "\n")
    secret = ("sid=" if place.startswith("Cookie") else "") + fill(shape, Random(place))
    assert redact(place.replace("§", secret)) == place.replace("§", REDACTED)


@pytest.mark.parametrize(("place", "shape"), WHOLE_CASES)
def test_no_part_of_an_awkward_value_survives(place, shape):
    assert redact(place.replace("§", fill(shape, Random(place)))) == place.replace("§", REDACTED)


@pytest.mark.parametrize("shape", HARMLESS)
def test_text_without_a_secret_stays_word_for_word(shape):
    text = fill(shape, Random(shape))
    assert redact(text) == text


@pytest.mark.parametrize("kind", ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize(
    "kept", [slice(None), slice(None, -1), slice(1, None)], ids=["whole", "no end", "no begin"]
)
@pytest.mark.parametrize("prefix", ["", "+", "    12→", "  7\t", "keys/a.txt:3:", "# "])
@pytest.mark.parametrize("as_json", [False, True])
def test_no_line_of_a_private_key_survives(kind, kept, prefix, as_json):
    body = key_lines(Random(kind))
    lines = [marker("BEGIN", kind), *body, marker("END", kind)][kept]
    text = "Here it is:\n" + "".join(f"{prefix}{line}\n" for line in lines) + "Now fix the build."
    redacted = redact(json.dumps(text, ensure_ascii=False) if as_json else text)
    assert not any(line[:8] in redacted for line in body)
    assert "Here it is:" in redacted
    assert "Now fix the build." in redacted


def test_the_private_half_of_a_putty_key_is_replaced():
    body = "\n".join(key_lines(Random(1)))
    text = f"Private-Lines: 6\n{body}\nPrivate-MAC: {fill('«h40»', Random(1))}\nThanks"
    assert redact(text) == f"Private-Lines: 6\n{REDACTED}\nThanks"


def test_a_certificate_stays():
    text = "\n".join([marker("BEGIN", "CERTIFICATE"), *key_lines(Random(1)), marker("END", "CERTIFICATE")])
    assert redact(text) == text


def test_a_mention_of_the_key_markers_stays():
    text = f"It starts with {marker('BEGIN')} and must end with {marker('END')}, so check both."
    assert redact(text) == text


FRAGMENTS = st.sampled_from(
    [
        *PLACES,
        *"\"'\\=:@ \n\r\x1b\ud800İ",
        "\x1b[0m",
        "password",
        "token",
        "://",
        REDACTED,
        marker("BEGIN"),
        "x9!kQ2",
    ]
)
NOISE = st.lists(FRAGMENTS | st.text(max_size=5), max_size=12).map("".join)


@given(NOISE, st.sampled_from(TOKENS[:20]), st.integers(0, 999), NOISE)
def test_a_vendor_token_never_survives_any_surrounding(before, shape, seed, after):
    token = fill(shape.replace("«b40»", "ghs_«a36»"), Random(seed))
    redacted = redact(f"{before}\n{token} {after}")
    assert not any(token[start : start + 10] in redacted for start in range(len(token) - 9))


@given(NOISE)
def test_any_text_can_be_redacted_and_a_second_pass_changes_nothing(text):
    once = redact(text)
    assert redact(once) == once
