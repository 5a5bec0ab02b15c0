"""The table of patterns, for secrets that their surroundings or their punctuation give away.

A pattern is compiled only for a text whose lower-case form holds one of its triggers. To keep time linear,
every repeat is bounded, or possessive and unable to start again inside what it matched.
"""

from collections.abc import Callable

from changeover.redaction.values import is_credential, is_key, is_literal, is_opaque, is_wordy

# One shell word, in groups that leave out its quotes.
ARGUMENT = r"""(?:\\?"([^"\n]{1,300}?)\\?"|'([^'\n]{1,300}+)'|([^\s"'`-][^\s"'`]*+))"""
SAME_COMMAND = r"\b(?:[^\n|;]|\\\n){0,300}?\s"
SPOKEN = r"""(?:["`“]([^"`”\n]{1,200}+)["`”]|'([^'\n]{1,200}+)'|([!-~]{0,2000}[\w!#$%&*+/=?@^~-]))"""
LINK = (
    r"(?: (?:for|of|to|on) [^\n:=]{1,50}?)?(?: (?:is|was)(?: now| still| just| set to)?:?| to|:| =| -)\s{1,3}"
)


def _is_said_password(value: str) -> bool:
    is_phrase = value.count("-") >= 3 and is_wordy(value)
    is_term = value.replace("/", "").rstrip("?!*").isalpha()  # "reset/change", "wrong?"
    return is_phrase or (len(value) >= 6 and not is_term and is_credential(value))


def _is_header_value(value: str) -> bool:
    return is_credential(value.split()[0]) or (
        "=" in value and is_literal(value.partition("=")[2].strip('"'))
    )


def _is_cookie(value: str) -> bool:
    return is_literal(value.partition("=")[2]) and not value.endswith(")")


def _is_hook_path(path: str) -> bool:
    return any(map(is_opaque, path.split("/")))


# Triggers, a pattern whose last matching group is the secret, and a judge of that group.
RULES: tuple[tuple[tuple[str, ...], str, Callable[[str], bool]], ...] = (
    # JWTs, and the tokens of Mapbox and Fly that hold one
    (("eyj",), r"(?<![\w-])((?:[sp]k\.)?eyJ[\w-]{8,}+(?:=*+\.{1,2}[\w-]++)++=*+)", bool),
    # Terraform Cloud, Firebase, Braintree
    (
        (".atlasv1.", ":apa91b", "access_token$"),
        r"(?<![\w-])([\w-]{8,30}+(?:\.atlasv1\.|:APA91b|\$production\$)[\w$=-]{20,}+)",
        bool,
    ),
    # Telegram bots
    ((":a",), r"(?<!\d)(\d{6,12}:A[\w-]{30,}+)", is_literal),
    # Microsoft Entra
    (("q~",), r"(?<![\w.~-])([\w.~-]{3}\dQ~[\w.~-]{30,}+)", bool),
    # The user part of a URL. A password may hold @ and /, so the last @ before a host ends it.
    (
        ("@",),
        r"""://[^\s:/?#"'\[]{0,100}+:(?!\d{1,5}[/?])((?:(?!://)[^\s"]){1,300})@(?=[\w\[${%/-])""",
        is_literal,
    ),
    (("@tcp(",), r"\w:(\S{1,200})@tcp\(", is_literal),
    (("@",), r"://([\w.~%+-]{16,300}+)(?::[\w-]{0,20}+)?@", is_key),
    # Webhooks
    (
        ("hooks.", "hook/", "hooks/", "hookb2/", "/with/key/"),
        r"(?:hooks\.[\w.]{4,30}+/\w++|/(?:api/(?:v\d+/)?)?(?:web_?)?hooks?(?:b2)?|/with/key)/([\w/@.=%-]{12,}+)",
        _is_hook_path,
    ),
    (("?code=", "&code="), r"[?&]code=([\w%=+/.-]{16,}+)", is_key),
    # Headers
    (
        ("authorization",),
        r"""(?i)authorization[\\"'\]]{0,4}+ ?[:=,] ?[\\"'`]{0,4}+[a-z][\w-]{1,24}+ ++"""
        r"""((?:\w{1,30}=(?:\\?"[^"\n]{0,500}+"|[^\s,"']++)(?:, ?(?=\w))?)++|[^\s"'`\\,]++)""",
        _is_header_value,
    ),
    (("bearer ",), r"(?i)\bbearer ++([\w.~+/=|:%-]{8,}(?<![.:]))", is_credential),
    (("basic ",), r"\bBasic ([A-Za-z0-9+/]{12,}+=*+)", is_key),
    (
        ("cookie",),
        r"""(?i)cookie[\\"']{0,4}+[: ] ?[\\"']{0,4}+([\w.%-]{1,80}+=(?:(?<==)"[^"\s]*+"|; |[^\s"'`\\])++)""",
        _is_cookie,
    ),
    # Commands
    (("mysql", "mariadb"), r"\b(?:mysql|mariadb)\w{0,8}" + SAME_COMMAND + "-p" + ARGUMENT, is_literal),
    (("sshpass",), r"\bsshpass -p ?" + ARGUMENT, is_literal),
    (
        (" login ", "mongo", "sqlcmd", "mosquitto"),
        r"(?:\w login|\bmongo\w{0,8}|\bsqlcmd|\bmosquitto_\w{3})" + SAME_COMMAND + "-[pP][ =]" + ARGUMENT,
        lambda value: is_literal(value) and not value.replace(":", "").isdigit(),
    ),
    (("redis-cli",), r"\bredis-cli" + SAME_COMMAND + "-a " + ARGUMENT, is_literal),
    (("zip ",), r"\b(?:un)?zip" + SAME_COMMAND + "-P " + ARGUMENT, is_literal),
    (("ldap",), r"\bldap[a-z]{3,8}" + SAME_COMMAND + "-w " + ARGUMENT, is_literal),
    (("htpasswd",), r"\bhtpasswd -\w{0,4}b\w{0,4} (?:\S{1,200}+ ){1,2}" + ARGUMENT, is_literal),
    (("pass:",), r"-pass(?:in|out|word)? pass:" + ARGUMENT, is_literal),
    (
        ("curl", "--auth ", "--user "),
        r"""(?:\bcurl""" + SAME_COMMAND + r"""-[a-zA-Z]{0,4}[uU] ?|--(?:proxy-)?user[ =]|--auth )"""
        r"""(?:"[^\s:"]{0,100}+:([^"\n]{1,300}+)"|'[^\s:']{0,100}+:([^'\n]{1,300}+)'|[^\s:]{0,100}+:([^\s"'`]++))""",
        lambda value: is_literal(value) and not (value.isdigit() and len(value) < 6),
    ),
    (
        ("-stdin", "--with-token", "sudo -s", "chpasswd"),
        r"\becho (?:-n )?"
        + ARGUMENT
        + r" ?\| ?(?=[^\n|]{0,200}?(?:password-stdin|--with-token|sudo -S|chpasswd))",
        is_literal,
    ),
    # SQL, .netrc and .pgpass
    (
        ("identified ", "password '"),
        r"(?:(?i:identified (?:with \w{1,40} )?by|with (?:\w{1,12} )?password)|PASSWORD) '([^'\n]{1,300}+)'",
        is_literal,
    ),
    (("machine ",), r"\bmachine \S{1,200}+\s++login \S{1,200}+\s++password (\S++)", is_literal),
    ((":5432:", ":*:"), r"\S:(?:5432|\*):[\w*-]{1,64}+:[\w*.-]{1,64}+:(\S++)", is_literal),
    # Code that signs in
    (
        ("auth=(", "auth(", ".login("),
        r"""(?:auth=|Auth|\.login)\([^,\n()]{1,100}+, ?["']([^"'\n]{1,300}+)["']\)""",
        is_literal,
    ),
    # Prose
    (
        ("passw", "passphrase", "passcode", "pwd ", " pw "),
        r"(?i)\b(?:pass(?:word|wd|phrase|code)|pwd?)(?:" + LINK + "| )" + SPOKEN,
        _is_said_password,
    ),
    (
        ("token ", "secret ", "key ", "key:", "cred", "token:\n"),
        r"(?i)(?:token|secret|(?:api|access|secret|license) ?key|credentials?)(?:" + LINK + "| )" + SPOKEN,
        is_opaque,
    ),
    (("key ", "key:\n"), r"(?i)(?<!public )(?<!cache )\bkey(?:" + LINK + "| )" + SPOKEN, is_key),
    (
        ("as the pass", "as pass", "as my pass"),
        r"(?<!\S)" + SPOKEN + r" as (?:the |my )?password",
        _is_said_password,
    ),
    (
        ("login", "log in ", "cred", "sign in "),
        r"(?i)(?:log ?in|sign in|creds|credentials)(?::| is| are| with| as):? [\w.@-]{2,60}+(?: / |[/:])"
        + SPOKEN,
        _is_said_password,
    ),
)

# Places where a name and its value stand apart. The groups are the name; `names` judges what follows.
PAIRS = (
    # --password x, and `aws configure set aws_secret_access_key x`
    (
        ("-pass", "-token ", "-secret ", "-key ", "-apikey ", "-auth ", "pass "),
        r"(?<![\w-])(--?[\w-]{3,40}+) ++(?![-=])",
    ),
    (
        ("_key ", "token ", "secret ", "password ", "pass ", "-key ", "-apikey "),
        r"(?:\b(?:set(?:x|env| -\w++)?|ENV) (?=[^ ]{1,60}[_.-])([\w./:-]{3,80}+)|\b(requirepass)) ++(?![-=])",
    ),
    # token: str = "x"
    ((": str", ": &str", "string ="), r"\b(\w{3,60}+)(?:: &?| )[sS]tr(?:ing)?(?: \| None)? = "),
    # Kubernetes, ECS and .NET: a `name` or `key`, then a `value`
    (
        ("value",),
        r"""\b(?i:name|key)[\\"]{0,4}+[:=] ?[\\"']{0,4}+([\w.:-]{3,80}+)[\\"',\s+]{1,60}+[vV]alue[\\"]{0,4}+[:=] ?""",
    ),
    # define("DB_PASSWORD", "x"), getenv("API_KEY", "x"), setPassword("x")
    (
        ("define(", "env(", "environ.", "header(", "setproperty(", ".set(", ".put(", "setpass", "set_pass"),
        r"""(?:define|[eE]nv|environ\.\w{3,10}|[hH]eader|setProperty|\.set|\.put)\(["']([\w.-]{3,80}+)["'], ?(?=["'])|(set_?[pP]assword)\((?=["'])""",
    ),
)
