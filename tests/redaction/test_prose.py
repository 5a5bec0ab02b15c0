from random import Random

import pytest

from changeover.redaction.secrets import REDACTED, redact
from tests.redaction.fakes import fill

# The secret stands between angle quotes.
SAID = r"""
the password is ‹swordfish›
The wifi password's ‹Butterscotch›, I think.
log in as bob with password ‹pumpernickel›
I changed the admin password to ‹marmalade› for now
‹Hunter2Hunter9› is the root password
seed phrase: ‹legal winner thank year wave sausage worth useful legal winner thank yellow›
das Passwort ist ‹Sommer2026!›
Passwort: ‹apfelstrudel›
la contraseña es ‹Mariposa77›.
DB_SENHA=‹goiabada12›
Пароль от базы ‹«a9»7›
密码是‹«a9»7›，请登录
パスワードは‹«a9»7›です
«d15»|‹«a27»›
2/1«d15»/«d16»:‹«h32»›
‹tok_mlbotuhiriykbwpddqyluxbqiejzcfdv›
MAIL_PASSWORD=‹lxfe cdcg spnq epeg›
POSTGRES_PASSWORD: ‹elephantMemory›
process.env.DB_PASSWORD || '‹«a12»›'
{"ParameterKey":"DBPassword","ParameterValue":"‹«a12»›"}
&quot;password&quot;:&quot;‹«a12»›&quot;
sqlplus scott/‹«a10»›@orcl
smbclient //host/share -U bob%‹«a12»›
7z x -p‹«a12»› a.7z
ssh-keygen -t ed25519 -N '‹«a12»›'
wandb login ‹«h40»›
https://api.example.com/weather?appid=‹«h32»›
jwt.sign(claims, '‹«l20»›', options)
req.Header.Set("X-Auth-Token", "‹«l24»›")
bob:$6$‹«a8»$«a86»›:19000
{"kty":"oct","k":"‹«a22»›"}
kind: Secret¶data:¶  ‹db: «a16»›
the root password is ‹blackbird› if you need it
API key (prod): ‹«h32»›
der API-Key ist ‹«h32»›
<key>APIKey</key>¶<string>‹«l24»›</string>
#define WIFI_PASSWORD "‹«a12»›"
Run `‹acme_live_«l32»›` now
a¶@@ -1 +1 @@¶+‹«l44»›
a¶@@ -1 +1 @@¶-- name: DB_PASSWORD¶-  value: ‹«a12»›
"smtp.login(\"bob\", \"‹«a12»›\")"
TOKEN="‹ghp_«a16»" + "«a20»›"
""".strip().split("\n")
HARMLESS = """
The password is required.
the password is hashed, so it cannot be read
if the password is banana, refuse it
check that the password is strong
log in with password authentication
ssh-keygen -t ed25519 -N '' -f id
Das Passwort ist falsch.
the token bug came with commit 5f3a9c1e7b2d4f6a8c0e1b3d5f7a9c2e4b6d8f01
password checks use OAuth2PasswordBearer
Passwort: erforderlich
密码用 sha256 加密
"password": "Passwort"
""".strip().split("\n")


@pytest.mark.parametrize("shape", SAID)
def test_the_secret_goes_and_its_surroundings_stay(shape):
    before, _, rest = fill(shape, Random(shape)).replace("¶", "\n").partition("‹")
    secret, _, after = rest.partition("›")
    assert redact(before + secret + after) == before + REDACTED + after


def test_the_rest_of_a_wrapped_token_goes_too():
    assert redact(fill("ghp_«a18»\n«a18» ok", Random(1))) == f"{REDACTED}\n{REDACTED} ok"


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_a_password_stays(text):
    assert redact(text) == text
