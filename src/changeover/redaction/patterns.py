"""The tables of patterns, for secrets that their surroundings or their punctuation give away.

A pattern is compiled only for a text whose lower-case form holds one of its triggers. To keep time linear,
every repeat is bounded, or possessive and unable to start again inside what it matched.
Curly double quotes are made straight before a search, since a class with them is slow to compile.
"""

from changeover.redaction.names import has_opaque_segment
from changeover.redaction.values import (
    Judge,
    describes_a_password,
    is_clearly_password,
    is_credential,
    is_key,
    is_letter_noise,
    is_literal,
    is_opaque,
    is_password_like,
    is_printed_secret,
    is_scrambled,
    is_wordy,
)

# One shell word, and one word of prose, in groups that leave out their quotes.
ARGUMENT = r"""(?:\\?"([^"\n]{1,300}?)\\?"|'([^'\n]{1,300}+)'|([^\s"'`-][^\s"'`]*+))"""
SPOKEN = r"""(?:["`](?! )([^"`\n]{1,200}+)["`]|'([^'\n]{1,200}+)'|\(?([!-~]{0,999}[\w!#$%&*+/=?@^~-]))"""
# What stands between a command and its flag, and between a noun and its value in a sentence.
LATER = r"\b(?:[^\n|;]|\\\n){0,300}?\s"
IS = (
    r"(?:(?: (?:for|of|to|on) [^\n:=]{1,50}?)?"
    r"(?: (?:is|was|contains|holds)(?: now| set to)?:?|'s| to|:| [=|-])\s{1,3}| |\t)"
)
# The usual ports of PostgreSQL and its connection poolers, as they stand in a line of `.pgpass`.
PGPASS_PORTS = (":543", ":6432:", ":6543:", ":*:")


def _spellings(*words: str) -> str:
    """A pattern for the words in each usual letter case. `re` finds it much faster than one with `(?i)`."""
    return "|".join(f"{word}|{word.title()}|{word.upper()}" for word in words)


def _is_said_password(value: str) -> bool:
    is_phrase = is_wordy(value) and _has_unrelated_words(value)
    is_term = value.replace("/", "").strip("?!*").isalpha() or '="' in value  # reset/change, wrong?
    return is_phrase or is_opaque(value) or (len(value) >= 6 and not is_term and is_credential(value))


def _has_unrelated_words(value: str) -> bool:
    """Whether words joined by dashes are a passphrase, and not a description such as `hashed-and-salted`."""
    parts = value.split("-")
    return len(parts) > 3 or (
        len(parts) == 3 and not any(len(part) < 4 or describes_a_password(part) for part in parts)
    )


def _is_said_token(value: str) -> bool:
    has_digits = len(value) >= 10 and value.isalnum() and 3 <= sum(map(str.isdigit, value)) < len(value)
    return is_opaque(value) or is_letter_noise(value) or (has_digits and is_credential(value))


def _is_flagged_password(value: str) -> bool:
    """Judge a value after `-p`. `mkdir` and `cargo` take names there, so a numbered word does not count."""
    if value.isalnum() and not value.islower() and is_scrambled(value) and is_password_like(value):
        return True
    return (
        is_clearly_password(value)
        and not value.replace("-", "").replace("_", "").rstrip("0123456789").isalpha()
    )


def _is_header_value(value: str) -> bool:
    if "=" in value.rstrip("="):
        return is_literal(value.partition("=")[2].strip('"'))
    return is_credential(value) or (
        len(value) >= 16 and is_wordy(value) and is_literal(value) and "_" not in value
    )


def _is_cookie(value: str) -> bool:
    return is_literal(value.partition("=")[2]) and not value.endswith(")")


def _is_no_port_or_id(value: str) -> bool:
    return is_literal(value) and not all(part.isdigit() and len(part) < 6 for part in value.split(":"))


# These judges go by how random a value looks, so a value that is plainly public overrules them.
GUESSING_JUDGES = (_is_said_token, is_printed_secret, is_key)

# Triggers, a pattern whose last matching group may be a secret, and the judge of that group.
RULES: tuple[tuple[tuple[str, ...], str, Judge], ...] = (
    # JWTs; Terraform Cloud, Firebase and Braintree; Telegram bots; Microsoft Entra
    (("eyj",), r"(?<![\w-])((?:[sp]k\.)?eyJ[\w-]{8,}+(?:=*+\.{1,2}[\w-]++)++=*+)", bool),
    (
        (".atlasv1.", ":apa91b", "_token$"),
        r"(?<![\w-])([\w-]{8,30}+(?:\.atlasv1\.|:APA91b|\$production\$)[\w$=-]{20,}+)",
        bool,
    ),
    ((":aa",), r"(?<!\d)(\d{6,12}:AA[\w-]{30,}+)", is_literal),
    (("q~",), r"(?<![\w.~-])([\w.~-]{3}\dQ~[\w.~-]{30,}(?<!\.))", bool),
    # Meta's `app id|token`, Asana, k3s; password hashes; the secret members of a JSON Web Key
    (tuple(f"{digit}|" for digit in range(10)), r"(?<!\d)\d{15,17}+\|([\w-]{27,40}+)", is_opaque),
    (("1/1", "2/1", "::server:"), r"(?:\b[12]/1\d{12,16}+(?:/\d{13,17}+)?:|::server:)(\w{32,}+)", is_literal),
    (("$1$", "$5$", "$6$", "$y$", "$apr1$"), r"\$(?:[156y]|apr1)\$([\w./$=]{22,}+)", is_literal),
    (('"kty',), r"""\\?"(?:[kdpq]|d[pq]|qi)\\?": ?\\?"([\w-]{16,}+)""", is_literal),
    # URLs. A password may hold @ and /, so the last @ before a host ends it.
    (
        ("@",),
        r"""://[^\s:/?#"'\[]{0,100}+:(?!\d{2,5}[/?,])((?:(?!://)[^\s"]){1,999})@(?=[\w\[${%/-])""",
        is_literal,
    ),
    (("@",), r"://([\w.~%+-]{16,300}+)(?::[\w-]{0,20}+)?@", is_opaque),
    (("@tcp(",), r"\w:([^\s:]{1,200})@tcp\(", is_literal),
    (("jdbc:oracle",), r"jdbc:oracle:\w{3,4}:\w{1,64}+/([^\s@]{1,200}+)@", is_literal),
    (("infura.io", "alchemy.com"), r"(?:infura\.io|alchemy\.com)/(?:ws/)?v\d/([\w-]{20,}+)", is_literal),
    (("hc-ping.com/", "hooks/catch/"), r"(?:hc-ping\.com|hooks/catch/\d++)/([\w-]{6,}+)", is_literal),
    (("?code=", "&code=", "appid="), r"[?&](?:code|appid)=([\w%=+/.-]{16,}+)", is_key),
    (("%3d",), r"(?i)(?:token|secret|password|api_?key)%3D((?:[\w.~-]|%(?!26))++)", is_credential),
    (
        ("hooks.", "hook/", "hooks/", "hookb2/", "/with/key/"),
        r"(?:hooks\.[\w.]{4,30}+/\w++|/(?:web_?)?hooks?(?:b2)?|/with/key)/([\w/@.=%-]{12,}+)",
        has_opaque_segment,
    ),
    # The data of a Kubernetes Secret
    (
        ("kind: secret",),
        r"(?m)^ ?(?:stringD|d)ata:[\r\f]*+\n ++"
        r"((?:[\w.-]{1,80}+: \S++(?:[\r\f]*+\n ++(?=[\w.-]++: ))?)++)",
        lambda entries: is_literal(entries.partition(": ")[2]),
    ),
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
    # Commands. Any program may take a password after these flags, but there it has to look like one.
    ((" -p", " -w "), r""" -[pPw] ?["']?([^\s"']{8,64}+)""", _is_flagged_password),
    (("mysql", "mariadb"), rf"\b(?:mysql|mariadb)\w{{0,8}}{LATER}-p{ARGUMENT}", is_literal),
    (("sshpass",), rf"\bsshpass -p ?{ARGUMENT}", is_literal),
    (
        (" login ", "mongo", "sqlcmd", "mosquitto", "cypher-shell"),
        rf"(?:\w login|\bmongo\w{{0,8}}|\bsqlcmd|-shell|\bmosquitto_\w{{3}}){LATER}-[pP][ =]{ARGUMENT}",
        _is_no_port_or_id,
    ),
    (("sqlplus", "expdp", "impdp"), r"\b(?:sqlplus|(?:ex|im)pdp) (?:-\w )?\w{1,64}+/([^\s@]++)", is_literal),
    (("smbclient", "rpcclient"), rf"client{LATER}-U ?[^\s%]{{1,100}}+%([^\s'\"]++)", is_literal),
    (("7z", "rar "), rf"\b(?:7za?|(?:un)?rar) [aetx]{LATER}-h?p{ARGUMENT}", is_literal),
    (("lftp ",), rf"\blftp{LATER}-u [\w.@-]{{1,100}}+,{ARGUMENT}", is_literal),
    (("openssl ",), rf"\bopenssl{LATER}-[kK] {ARGUMENT}", is_literal),
    (("net user ", "add_user "), rf"\b(?:net user|add_user) [\w.-]{{1,64}}+ {ARGUMENT}", is_credential),
    (("mc alias set ",), rf"\bmc alias set (?:\S{{1,200}}+ ){{3}}{ARGUMENT}", is_literal),
    (("ssh-keygen",), rf"\bssh-keygen{LATER}-[NP] (?!''|\"\"){ARGUMENT}", is_literal),
    ((" login ",), r"\b(?:vault|wandb|cargo|bao) login ([\w.-]{16,}+)", is_opaque),
    (("auth ",), r"(?m)(?:^ ?|> )AUTH (?:\w{1,40}+ )?(\S{8,}+)[\r\f]*+$", is_credential),
    (("redis-cli",), rf"\bredis-cli{LATER}-a {ARGUMENT}", is_literal),
    (("zip -",), rf"\b(?:un)?zip{LATER}-P {ARGUMENT}", is_literal),
    (("ldap",), rf"\bldap[a-z]{{3,8}}{LATER}-w {ARGUMENT}", is_literal),
    (("htpasswd",), r"\bhtpasswd -\w{0,4}b\w{0,4} (?:\S{1,200}+ ){1,2}" + ARGUMENT, is_literal),
    ((" pass:",), rf"-pass(?:in|out|word)? pass:{ARGUMENT}", is_literal),
    (("secret set ",), rf"\bsecret set{LATER}(?:--body|-b)[ =]{ARGUMENT}", is_literal),
    (("-securestring ",), rf"ConvertTo-SecureString (?:-String )?{ARGUMENT}", is_literal),
    ((" -b ",), rf"""\bcurl{LATER}-b ["']?(\w{{1,80}}+=(?:; |[^\s"'])++)""", _is_cookie),
    (
        ("curl ", "--auth ", "-user", "http -a "),
        rf"(?:\bcurl{LATER}-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]|--auth |\bhttp -a )"
        r"""(?:"[^\s:"]{0,100}+:([^"\n]{1,300}+)"|'[^\s:']{0,100}+:([^'\n]{1,300}+)'"""
        r"""|[^\s:]{0,100}+:([^\s"'`]++))""",
        _is_no_port_or_id,
    ),
    (
        ("-stdin", "--with-token", "sudo -s", "chpasswd"),
        rf"\becho (?:-n )?{ARGUMENT} ?\|"
        r"(?=[^\n|]{0,200}?(?:password-stdin|passwd --stdin|--with-token|sudo -S|chpasswd))",
        is_literal,
    ),
    # SQL, .netrc, .pgpass, and code that signs in
    (
        ("identified ", "password '"),
        r"(?:(?i:identified (?:with \w{1,40} )?by|with (?:\w{1,12} )?password)|PASSWORD) '([^'\n]{1,300}+)'",
        is_literal,
    ),
    (("machine ",), r"\bmachine \S{1,200}+\s++login \S{1,200}+\s++password (\S++)", is_literal),
    (PGPASS_PORTS, r"\S:(?:543\d|6432|6543|\*):[\w*-]{1,64}+:[\w*.-]{1,64}+:(\S++)", is_literal),
    (
        ("auth=(", "auth(", ".login(", "credential(", "credentials(", "jwt."),
        r"""(?:auth=|Auth|\.login|Credentials?|jwt\.(?:sign|verify|encode|decode))"""
        r"""\([^,\n()]{1,100}+, ?["']([^"'\n]{1,300}+)["'][,)]""",
        is_literal,
    ),
    # A listing with names and values in two columns, as PowerShell and Vault print
    (
        ("password  ", "pass  ", "secret  ", "token  ", "key  "),
        rf"(?m)(?:{_spellings('password', 'pass', 'secret', 'token', 'key')})  ++(\S++) *+\r?$",
        is_printed_secret,
    ),
    # Java's APIs take a password as an array of characters.
    (('".tochararray(',), r'"([^\s"]{6,64}+)"\.toCharArray\(', is_password_like),
    # Prose
    (
        ("passw", "passphrase", "passcode", "pwd ", " pw ", "secret is "),
        rf"(?i)\b(?:pass(?:word|wd|phrase|code)|pwd?|secret(?= is )){IS}{SPOKEN}",
        _is_said_password,
    ),
    (
        ("password ", "passphrase "),
        r"""(?i)pass(?:word|phrase)(?: (?:for|to) [\w .@-]{1,40}?)? is ["']([^"'\n]{4,200}+)["']""",
        is_literal,
    ),
    (
        (" pin ", "pin is ", "pin for "),
        r"\b(?:PIN|pin code|my pin)(?: for [\w ]{1,40}?)?(?: is|:) (\d{4,12})\b",
        bool,
    ),
    (
        (" password",),
        rf"(?<!\S){SPOKEN} (?:as (?:the |my )?|is (?:the|my) )(?:[\w']{{1,20}} )?password(?! ?[a-z]{{4}})",
        _is_said_password,
    ),
    (("password for ",), r"(?i)password for '[^'\n]{1,200}+': (\S++)", is_credential),
    (("heroku key",), r"(?i)heroku key(?::| is) ([\w-]{36})", is_literal),
    (
        ("token ", "secret ", "key ", "key:", "credential", "token:\n", "token\t", "key\t", "secret\t"),
        rf"(?:{_spellings('token', 'secret', 'credential', 'api', 'access', 'license')})"
        rf"(?i:(?:(?<=al)s?|(?<=token)|(?<=secret)| ?key){IS}){SPOKEN}",
        _is_said_token,
    ),
    (("key ", "key:\n"), rf"(?i)\b(?<!public )(?<!cache )key{IS}{SPOKEN}", is_key),
    (
        ("login", "log in ", "creds", "credential", "sign in "),
        r"(?i)(?:log ?in|sign in|creds|credentials)(?::| is| are| with| as):? [\w.@-]{2,60}+"
        + r"(?: / |[/:]| and | with )"
        + SPOKEN,
        _is_said_password,
    ),
)

# Triggers, and a pattern that ends where a value starts. Its last matching group is the value's name.
PAIRS = (
    # --password x
    (
        ("-pass", "-token ", "-secret ", "-key ", "-apikey ", "-auth ", "pass "),
        r"(-(?<![\w-]-)[\w-]{3,41}+) ++(?![-=])",
    ),
    # ["--password", "x"]
    (('"--', "'--"), r"""["'](--[\w-]{3,40}+)["'], ?(?=["'])"""),
    # aws configure set aws_secret_access_key x, ENV API_TOKEN x
    (
        ("_key ", "token ", "secret ", "password ", "pass ", "-key "),
        r"(?:set(?<!\wset)(?:x|env| -\w++)?|ENV(?<!\wENV)) (?=[^ ]{1,60}[_.-])([\w./:-]{3,80}+) ++(?![-=])",
    ),
    # requirepass x and bindpw x, in the configuration files of Redis and LDAP
    (("requirepass ", "pw "), r"(requirepass|bindpw|rootpw) ++(?![-=])"),
    # <Password type="plain">x
    (("</pass", ":password>"), r"<((?:\w{1,20}:)?[pP]assword) [^<>]{1,300}+>"),
    # token: str = "x"
    (("str = ", "string = ", "none = "), r"\b(\w{3,60}+)(?:: &?| )[sS]tr(?:ing)?(?: \| None)? = "),
    # Kubernetes, ECS, .NET and HTML: a `name`, then a `value`
    (
        ("value=", "value:", 'value"', "value\\"),
        r"""(?:name|Name|ParameterKey|key|Key|type)[\\"]{0,4}+[:=] ?[\\"']{0,4}+([\w.:-]{3,80}+)"""
        r"""[\\"',\s+]{1,60}+(?:Parameter)?[vV]alue[\\"]{0,4}+[:=] ?""",
    ),
    # define("DB_PASSWORD", "x"), getenv("API_KEY", "x")
    (
        (
            "define(",
            "env(",
            "environ.",
            "header(",
            "setproperty(",
            ".set(",
            ".put(",
            ".add(",
            ".fill(",
            ".type(",
        ),
        r"""(?:define|env|Env|environ\.\w{3,10}|header|Header|setProperty|\.(?:[sS]et|put|[aA]dd|fill|type))"""
        r"""\(["']#?([\w.-]{3,80}+)["'], ?(?=["'])""",
    ),
    # env.DB_PASSWORD || "x"
    (("|| '", '|| "', "?? '", '?? "'), r"""\benv[.\["']{1,2}(\w{3,80}+)["'\]]{0,2} (?:\|\||\?\?) (?=["'])"""),
    # define DB_PASSWORD "x" in C, a resource in Android, and password <- "x" in R
    (("#define ",), r"""#define (\w{3,80}+) ++(?=")"""),
    (("<string name=",), r"""<string name="(\w{3,80}+)">"""),
    ((" <- ",), r"""\b(\w{2,80}+) <- (?=["'])"""),
    # setPassword("x")
    (("password(",), r"""(set_?[pP]assword)\((?=["'])"""),
)

# Searching a text for each trigger would be slow. Triggers are grouped by a part that they share, so that
# one search for that part rules out the whole group.
_WORD_STEMS = "pass key token secret auth hook value cred log sql pw pdp code client user pin /1"
STEMS = (*_WORD_STEMS.split(), " = ", *"(-%~*:qz|$?#<")


def _by_stem() -> dict[str, set[str]]:
    stems: dict[str, set[str]] = {}
    for triggers in [*(rule[0] for rule in RULES), *(pair[0] for pair in PAIRS)]:
        for trigger in triggers:
            stems.setdefault(next(filter(trigger.__contains__, STEMS), trigger), set()).add(trigger)
    return stems


SHORT_TEXT = 500  # Up to this length, narrowing the search costs more than it saves.
TRIGGERS = _by_stem()
LONGEST_TRIGGER = max(map(len, set().union(*TRIGGERS.values())))


def triggers_in(lower: str) -> set[str]:
    """The triggers that the text holds. Each can only be between the first and the last use of its stem."""
    present: set[str] = set()
    for stem in filter(lower.__contains__, TRIGGERS):
        part = lower
        if len(lower) > SHORT_TEXT:
            part = lower[max(0, lower.find(stem) - LONGEST_TRIGGER) : lower.rfind(stem) + LONGEST_TRIGGER]
        for trigger in TRIGGERS[stem]:
            if trigger in part:
                present.add(trigger)
    return present
