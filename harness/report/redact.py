"""Makes text fit to publish, and fit for a terminal."""

import getpass
import os
import re
import socket
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.paths import cache_dir

# Names that identify nobody, and that a report needs as words. They are replaced only where they stand as names.
_ORDINARY_NAMES = re.compile(
    r".{1,3}|\d+|root|admin|users?|guest|test(s|ing)?|build|runner|worker|server|host|node|main|master|local(host)?"
    r"|home|work|data|code|docker|ubuntu|debian|linux|(py)?torch|python|numpy|conda|cuda|cudnn|nvidia|tensor|model"
    r"|kernel|grad|linear|train|batch|device|default|error|pass|fail|mark|will|none|self|script|release"
    r"|adam|triton|result|output|input|sample|127\.0\.0\.1",
    re.IGNORECASE,
)
_INDEX_VARIABLES = re.compile(r"(PIP|UV)_\w*(INDEX|INDEX_URL|FIND_LINKS)|(HTTPS?|ALL)_PROXY", re.IGNORECASE)
_SECRET_VARIABLES = re.compile(r"TOKEN$|SECRET|PASSWORD|PASSWD|API_?KEY", re.IGNORECASE)
_MAYBE_SECRET_VARIABLES = re.compile(r"TOKEN|SECRET|PASS|PWD|KEY|AUTH|CREDENTIAL|COOKIE|SESSION|DSN", re.IGNORECASE)
_SHORTEST_SECRET = 8
_UPSTREAM_HOST = "github.com"  # it may serve wheels, but links to it are the point of a report

_ADDRESS = r"(?i)\b(?:https?|ftp|file|socks5h?|ssh|s3)://[^\s\"'`<>]*[^\s\"'`<>.,:;)\]]"
_HOST = re.compile(r"://(?:[^/\s]*@)?(\[[^\]/]+\]|[^/:?#\s,]+)")
_INDEX_PATH = re.compile(r"/(\+?simple|whl)(/|$)|\.(whl|conda|tar\.bz2|metadata)([?#]|$)|/repodata")
_USER_INFO = re.compile(r"://[^/\s\"'<>]+@")
_QUERY_SECRET = re.compile(r"([?&][\w-]*(?:token|key|secret|password|signature|sig|credential)=)[^&#]+", re.IGNORECASE)

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Rule(NamedTuple):
    hints: tuple[str, ...]  # lower case. The pattern is tried only on text that holds one, which is far quicker
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]


_INDEX_OPTION = _Rule(
    ("index-url", "find-links"),
    r"(--(?:\w+-)?index-url[ =]|--find-links[ =])(?:'[^'\n]*'|[^\s'\"`]*[/.][^\s'\"`]*)",
    r"\1<index>",
)
_ANY_HOME = _Rule(("/home/", "/users/"), r"(?<![\w.~>-])(?:/home|/Users)/[\w.@-]+", "~")
_CREDENTIALS = (
    _Rule(("://",), _USER_INFO.pattern, "://"),
    _Rule(
        ("authorization",),
        r"(?i)(authorization[\"']?\s?[:=]\s?[\"']?(?:Basic|Bearer|token) )[\w.+/=~-]+",
        r"\1<secret>",
    ),
    _Rule(
        ("passw", "secret", "_key", "apikey", "_token"),
        r"((?:(?i:passw(?:or)?d|secret|api_?key|(?:access|secret)_key|(?:access|auth|api)_token)|_TOKEN)"
        r"(?:[\"']?\]? ?[:=] ?[\"']|=|: ))[^\s\"',;&)]+",
        r"\1<secret>",
    ),
    _Rule(
        ("ghp_", "gho_", "ghs_", "github_pat_", "hf_", "pypi-", "akia"),
        r"\b(?:(?:gh[pos]|hf)_[A-Za-z0-9]{30,}|github_pat_\w{30,}|pypi-Ag[\w-]{30,}|AKIA[A-Z0-9]{16})",
        "<secret>",
    ),
)

# An option that takes a secret. A tokenizer's special tokens are none.
_SECRET_OPTION = (
    r"(?<![\w-])--?(?i:(?!(?:pad|bos|eos|unk|sep|cls|mask|stop)[-_]token)(?:[a-z0-9]+[-_])*"
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|auth|private|secret)[-_]?key))"
)
_UP_TO_QUOTE = r"""(?:'"'"'|\\(?P=quote)|(?!(?P=quote)).)+"""  # the first is how a shell spells an apostrophe
_SHELL_WORD = rf"""(?:(?P<quote>['"])(?! ){_UP_TO_QUOTE}(?P=quote)|[^\s'"`]+)"""
_SECRET_ARGUMENTS = tuple(
    _Rule(("token", "secret", "passw", "passphrase", "credential", "key"), pattern, r"\1<secret>")
    for pattern in (
        rf"""((?P<quote>['"])(?:--arg=)?{_SECRET_OPTION}=){_UP_TO_QUOTE}""",  # '--token=X Y'
        rf"""({_SECRET_OPTION} (?P<quote>['"])--arg=)(?!--){_UP_TO_QUOTE}""",  # --arg=--token '--arg=X Y'
        rf"""({_SECRET_OPTION}['"],[\s#]*(?P<quote>['"]))(?!-){_UP_TO_QUOTE}""",  # ["--token", "X"]
        rf"""({_SECRET_OPTION}(?:=| --arg[= ]| +))(?!['"]?--){_SHELL_WORD}""",  # --token X, --arg=--token --arg=X
    )
)


class Redactor:
    """Removes what is private about this machine. `addresses` are where packages came from: URLs or paths.

    `variables` are those that scripts were given.
    """

    def __init__(self, addresses: Iterable[str] = (), variables: Iterable[tuple[str, str]] = ()) -> None:
        addresses = set(addresses)
        configured = [value for name, value in os.environ.items() if _INDEX_VARIABLES.fullmatch(name)]
        self._index_hosts = {host.lower() for text in (*addresses, *configured) for host in _HOST.findall(text)}
        self._index_hosts.discard(_UPSTREAM_HOST)
        self._rules = [
            *_secret_rules(variables),
            *_SECRET_ARGUMENTS,
            _INDEX_OPTION,
            _Rule(("://",), _ADDRESS, self._address),
            *_CREDENTIALS,
            *(_word_rule(host, "<index>") for host in sorted(self._index_hosts) if _is_distinctive(host)),
            *_path_rules(address for address in addresses if address.startswith("/")),
            _ANY_HOME,
            *_host_rules(socket.gethostname()),
            *_user_rules(_user_name()),
        ]

    def __call__(self, text: str) -> str:
        lowered = text.lower()
        for hints, pattern, replacement in self._rules:
            for hint in hints:
                if hint in lowered:
                    text = re.sub(pattern, replacement, text)
                    break
        return text

    def _address(self, match: re.Match[str]) -> str:
        address = match[0]
        host = next(iter(_HOST.findall(address)), "").lower()
        if host != _UPSTREAM_HOST and (
            host in self._index_hosts or _INDEX_PATH.search(address) or _USER_INFO.search(address)
        ):
            return "<index>"
        return _QUERY_SECRET.sub(r"\1<secret>", address)


def redact(text: str) -> str:
    """The text without home folders, the cache's path, user and host names, index addresses and credentials."""
    return Redactor()(text)


def terminal_safe(text: str) -> str:
    r"""The text with colours dropped, and any other control character spelled out, but for tabs and line ends.

    >>> print(terminal_safe("\x1b[31mred\x1b[2J"))
    red\x1b[2J
    """
    if text.isprintable():
        return text
    text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's uid may have no name
        return ""


def _is_distinctive(name: str) -> bool:
    return bool(name) and not _ORDINARY_NAMES.fullmatch(name)


def _word_rule(word: str, replacement: str) -> _Rule:
    return _Rule((word.lower(),), rf"(?<![a-zA-Z0-9]){re.escape(word)}(?![a-zA-Z0-9])", replacement)


def _secret_rules(given: Iterable[tuple[str, str]]) -> Iterator[_Rule]:
    ours = {value for name, value in os.environ.items() if _SECRET_VARIABLES.search(name)}
    secrets = {value for value in ours if len(value) >= _SHORTEST_SECRET}
    secrets |= {value for name, value in given if _could_be_secret(name, value)}
    for value in sorted(secrets, key=lambda value: (-len(value), value)):
        yield _Rule((value.lower(),), re.escape(value), "<secret>")


def _could_be_secret(name: str, value: str) -> bool:
    """By its name, unless it is only a switch or a count; or by a long run of letters and digits in it."""
    is_plain = re.fullmatch(r"(?i)\d{0,5}|true|false|yes|no|on|off|.{0,3}", value)
    is_random = any(re.search(r"\d", run) and not run.isdigit() for run in re.findall(r"[A-Za-z0-9+=]{16,}", value))
    return is_random or (not is_plain and _MAYBE_SECRET_VARIABLES.search(name) is not None)


def _path_rules(packages: Iterable[str]) -> Iterator[_Rule]:
    names = dict.fromkeys(packages, "<build>")
    own_code = Path(__file__).parents[1]
    home = Path(os.path.expanduser("~"))  # Path.home() raises for a user who has none
    for folder, name in ((home, "~"), (cache_dir(), "<cache>"), (own_code, "<harness>")):
        names[str(folder)] = names[str(folder.resolve())] = name
    names.pop("/", None)  # a container may give it as the home
    for path in sorted(names, key=lambda path: (-len(path), path)):
        before = r"(?<![\w.>~])" if path.count("/") == 1 else ""  # "/root", and not "square/root"
        yield _Rule((path.lower(),), rf"{before}{re.escape(path)}(?![\w-])", names[path])


def _host_rules(host: str) -> Iterator[_Rule]:
    for name in dict.fromkeys((host, host.lower(), host.partition(".")[0])):
        if _is_distinctive(name):
            yield _word_rule(name, "<host>")
        elif name:
            yield _named_rule(r"[\w>]@|(?i:host(?:name)?|node(?:name)?)[\"']?(?:=|: )[\"']?", name, "<host>")


def _user_rules(user: str) -> Iterator[_Rule]:
    if _is_distinctive(user):
        yield _word_rule(user, "<user>")
    elif user:
        yield _Rule((f"{user.lower()}@",), rf"(?<![\w.]){re.escape(user)}@(?=[\w<])", "<user>@")
        yield _named_rule(r"(?i:user(?:name)?|logname)[\"']?(?:=|: )[\"']?|-of-|torchinductor_", user, "<user>")


def _named_rule(introduction: str, name: str, replacement: str) -> _Rule:
    """Replaces an ordinary word only after something that introduces a name."""
    hints = tuple(before + name.lower() for before in ("@", "=", ": ", "'", '"', "-of-", "inductor_"))
    return _Rule(hints, rf"({introduction}){re.escape(name)}(?![\w(]|\.\w)", rf"\1{replacement}")
