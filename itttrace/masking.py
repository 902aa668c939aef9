"""The one definition of a secret in a command line or a text. docs/format.md lists the rules.

Importing this compiles its patterns, so `itttrace run` does that once the program has started.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

MASK = "***"
LONGEST_KEY = 512  # without a limit, a long list of "key:…" would take quadratic time

# How the name of a secret ends, also where it is one word, as in PGPASSWORD.
SECRET_ENDINGS = (
    *("password", "passwords", "passwd", "pwd", "passphrase", "passcode"),
    *("secret", "secrets", "credential", "credentials"),
    *("authorization", "cookie", "apikey", "accesskey", "secretkey", "privatekey"),
)
AMBIGUOUS_WORDS = ("token", "key", "auth", "pass", "pw", "pat", "jwt", "bearer")
SECRET_IN_URL = ("sig", "signature", "code")
KINDS_OF_SECRET_KEY = (
    *("api", "access", "secret", "private", "auth", "account", "app", "client", "master"),
    *("license", "licence", "subscription", "encryption", "decryption", "signing", "session"),
    *("hf", "openai", "aws", "azure"),
)
KINDS_OF_MODEL_TOKEN = (
    *("bos", "eos", "eot", "pad", "padding", "unk", "sep", "cls", "mask", "special", "blank"),
    *("start", "stop", "end", "first", "next", "last", "new", "per", "max", "min", "num"),
    *("image", "audio", "video", "class", "placeholder", "input", "output", "prompt"),
    *("n", "in", "out", "gen", "prefill", "decode", "warmup", "think"),
)
KINDS_OF_SECRET_PASS = (
    *("user", "admin", "root", "login", "auth", "cam", "camera", "onvif", "rtsp"),
    *("db", "mysql", "postgres", "redis", "proxy", "smtp", "mqtt", "ftp", "ssh"),
)
SWITCHES = ("", "true", "false", "none", "null", "yes", "no", "on", "off")
USER_OPTIONS = ("-u", "--user", "--proxy-user")  # curl's, which take NAME:PASSWORD

# Most texts have none of these, and need no closer look.
HINT = re.compile(r"[=:@]|(?<!\w)-|earer|hf_|sk-|gh._|_pat_|glpat|A[KS]IA|AIza|xox|eyJ")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
OPTION = re.compile(r"--?[A-Za-z][\w.-]*")
NEXT_OPTION = re.compile(r"--.*|-[A-Za-z][a-z_-]*(=.*)?", re.DOTALL)
SHELL_OPTION = re.compile(r"-[a-z]*c|/[cC]|-Command")
COUNT = re.compile(r"-?\d{1,5}(\.\d+)?[,}\]]*")
RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{12})[\w+/=.~%-]+")
ASSIGNMENT = re.compile(r"(?P<name>[\w.-]+)=(?P<value>.*)", re.DOTALL)
NAME = re.compile(
    r"""(?<![\w.-]) (?:
        (?P<assigned> [\w.-]+ ) (?: [ ]?=[ ]? | \\*["']\]?[ ]*[:=]\s* )
      | (?P<option> --?[A-Za-z][\w.-]* ) (?: \\*["'],\s* | \s+ ) (?! \\*["']?-- | -[A-Za-z]\b )
      | (?P<heading> [\w.-]+ ) :(?![:/]) [ ]*
    )""",
    re.VERBOSE,
)
VALUE = re.compile(
    r"""(?P<quote> \\*["'] ) (?P<quoted> (?: \\. | [^\\] )*? ) (?= (?P=quote) | \\?\Z )
      | (?i: (?: bearer | basic | token | api-?key | key | negotiate | ntlm ) [ ]+ )?
        (?P<bare> (?: \\[^"'] | [^\s"'&;\\] )+ )""",
    re.VERBOSE | re.DOTALL,
)
# A password may hold a raw @ or /, but digits before a / are a port.
URL_PASSWORD = re.compile(
    r"""(?P<before> ://[^\s/:\[]*: ) (?: [^\s/"]* | (?!\d+[/?,]) [^\s@"]{0,200} ) (?=@)""",
    re.VERBOSE,
)
URL_USER = re.compile(r"(?<=://)[^\s/:@]+(?=(:\S{0,99})?@)")
LOGIN = re.compile(r"(?P<before>(?<![^\s=\"'])[\w.-]+:)(?!\d+@)[^\s/\\\"']+(?=@(?!sha256)\w)")
USER_PASSWORD = re.compile(
    rf"""(?P<before>(?<!\S)(?:{"|".join(USER_OPTIONS)})[ =]["']?[\w.@-]+:)(?![\\/]|\d+\b)[^\s"']+"""
)
# Any of a header's cookies may be the session's.
COOKIES = re.compile(r"(?P<before>\b[Cc]ookie: *)[^\s;\"'\\]+(?:; *[\w.-]+=[^\s;\"'\\]*)+")
# ODBC spells it as the shell does its working directory, which is a path.
ODBC_PASSWORD = re.compile(r"(?P<before>;PWD=)[^\s;/\"'\\][^\s;\"'\\]*")
BEARER = re.compile(r"(?P<before>\bBearer +)[\w.~+/=-]{8,}")
KNOWN_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9]) (?:
        (?: hf | gh[pousr] ) _[A-Za-z0-9]{16,}
      | (?: sk- | glpat- | github_pat_ | xox[abprs]- | AIza )
        (?=[\w-]{0,60}[A-Za-z0-9]{12}) [\w-]{16,}
      | A[KS]IA [A-Z0-9]{16}
      | eyJ[\w-]{5,2000} \. [\w-]{2,} \. [\w-]*
    ) | -----BEGIN[ A-Z]*PRIVATE[ ]KEY----- .*""",
    re.VERBOSE | re.DOTALL,
)


class _Secrecy(Enum):
    """What a name says of its value."""

    NONE = auto()
    POSSIBLE = auto()  # --sort-key, --wandb-key: a secret if it looks random
    LIKELY = auto()  # --token, --key: a secret unless it is a count
    CERTAIN = auto()  # --password, --hf-token


def masked_command(command: Sequence[str]) -> list[str]:
    return [_masked_argument(before, word) for before, word in pairwise(["", *command])]


def masked(text: str, is_name: bool = False) -> str:
    """Any text: a shell's command, JSON, a URL, an error's message.

    In the name of a task or a thread, "pass=forward" and "key=left" are not taken for secrets.
    """
    if not HINT.search(text):
        return text
    text = KNOWN_TOKEN.sub(MASK, text)
    for pattern in (URL_PASSWORD, LOGIN, USER_PASSWORD, COOKIES, ODBC_PASSWORD, BEARER):
        text = pattern.sub(rf"\g<before>{MASK}", text)
    text = URL_USER.sub(_masked_user, text)
    return _masked_values(text, is_name)


def masked_field(name: str, value: str) -> str:
    """The value of a record's field, where "token" and "key" mostly mean something else."""
    if _is_secret(value, _doubted(_secrecy(name))):
        return MASK
    return masked(value)


def _masked_argument(before: str, word: str) -> str:
    """An argument is one value, whatever spaces and quotes it holds, unless a shell will run it."""
    is_value = OPTION.fullmatch(before) and not NEXT_OPTION.fullmatch(word)
    if before == "Bearer" or (is_value and _is_secret(word, _secrecy(before))):
        return MASK
    if before in USER_OPTIONS:
        return masked(f"-u {word}").removeprefix("-u ")
    assignment = ASSIGNMENT.fullmatch(word)
    if assignment and not SHELL_OPTION.fullmatch(before):
        name = assignment["name"]
        if _is_secret(assignment["value"], _secrecy(name)):
            return f"{name}={MASK}"
    return masked(word)


def _masked_user(user: re.Match[str]) -> str:
    """Git hosts take a token in the place of the user."""
    return MASK if RANDOM.fullmatch(user[0]) else user[0]


def _masked_values(text: str, is_name: bool) -> str:
    """The value of an innocent name is searched too: it may be a URL, or JSON."""
    pieces = []
    done = 0
    for name in NAME.finditer(text):
        secrecy = _secrecy_in_text(name, is_name)
        if secrecy is _Secrecy.NONE or name.start() < done:
            continue
        end = name.end() + LONGEST_KEY if secrecy is _Secrecy.POSSIBLE else len(text)
        value = VALUE.match(text, name.end(), end)
        if not value:
            continue
        part = "quoted" if value["quote"] else "bare"
        if _is_secret(value[part], secrecy):
            pieces += [text[done : value.start(part)], MASK]
            done = value.end(part)
    return "".join([*pieces, text[done:]])


def _secrecy_in_text(found: re.Match[str], is_name: bool) -> _Secrecy:
    if found["heading"]:  # an HTTP header, but also prose: "unexpected token: else"
        return _doubted(_secrecy(found["heading"]))
    name = found["assigned"] or found["option"]
    is_in_url = found.string.endswith(("?", "&"), 0, found.start())
    if is_in_url and name.lower().rpartition("-")[2] in SECRET_IN_URL:
        return _Secrecy.LIKELY
    if is_name and not is_in_url and not name.startswith("-"):
        return _doubted(_secrecy(name))
    return _secrecy(name)


def _secrecy(name: str) -> _Secrecy:
    """The last word decides: --token-budget is a budget, and --password-file a file."""
    words = [word.lower() for word in WORD.findall(name)]
    if not words or words[0] == "no" or name in ("PWD", "OLDPWD"):
        return _Secrecy.NONE
    *earlier, last = words
    kind = earlier[-1] if earlier else ""
    if last.endswith(SECRET_ENDINGS):
        return _Secrecy.CERTAIN
    if last == "token" and kind:
        return _Secrecy.POSSIBLE if kind in KINDS_OF_MODEL_TOKEN else _Secrecy.CERTAIN
    if last == "keys" and kind in KINDS_OF_SECRET_KEY:
        return _Secrecy.CERTAIN
    if last == "key" and kind:
        return _Secrecy.CERTAIN if kind in KINDS_OF_SECRET_KEY else _Secrecy.POSSIBLE
    if last == "pass" and kind:
        return _Secrecy.CERTAIN if kind in KINDS_OF_SECRET_PASS else _Secrecy.POSSIBLE
    if last in AMBIGUOUS_WORDS or last.endswith("token"):
        return _Secrecy.LIKELY
    return _Secrecy.NONE


def _doubted(secrecy: _Secrecy) -> _Secrecy:
    return _Secrecy.POSSIBLE if secrecy is _Secrecy.LIKELY else secrecy


def _is_secret(value: str, secrecy: _Secrecy) -> bool:
    if secrecy is _Secrecy.NONE or value.lower().rstrip(",}]") in SWITCHES:
        return False
    if secrecy is _Secrecy.POSSIBLE:
        return bool(RANDOM.fullmatch(value))
    return secrecy is _Secrecy.CERTAIN or not COUNT.fullmatch(value)
