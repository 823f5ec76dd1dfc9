"""What a reporter's sentences say: whether what follows is the bug, and which kind of bug they claim."""

import re
from collections.abc import Iterator
from typing import Literal

# actual: the bug. expected: what should happen. contrast: what happens elsewhere, or with a remedy.
Stance = Literal["actual", "expected", "contrast", "neutral"]

LONGEST = 1000  # characters of a line that are read as words

_NOT = r"(?:\bnot|n't|\bnever|\bno longer|\bcannot)"
_AN_ERROR = r"(?:\w*errors?|\w*exceptions?)\b"
_WRONGLY_ACCEPTS = (
    r"(?:(?:wrongly|incorrectly|unexpectedly|erroneously)\ (?:pass|work|succeed|accept|allow)"
    r"|(?:against|contrary\ to|contradict(?:s|ing))\ (?:\w+\ ){0,2}error\ message)"
)
_REMEDY = re.compile(
    r"(?i)work(s|ed|ing)?[- ]?around|(suggested|proposed|possible|potential|temporary|quick|my) (fix|solution|patch)"
    r"|(suggested|proposed) change|\b(get|got|getting) (a)?round|circumvent|sidestep|mitigat|stopgap|(goes|went) away"
    r"|\b(be|is) (avoided|fixed|solved|resolved|prevented) (by|with|if|like)|\bdisappears\b|\bback to normal"
    r"|\b(to|can|could) (avoid|fix|solve|prevent|bypass) (it|this|that|the)\b|\bthe (fix|solution) is\b"
    r"|\b(fix|solv|resolv|avoid|cur)(e?s|ed) (it|this|the (problem|issue|bug|error|crash|hang))\b"
)
_COMPARISON = re.compile(r"(?i)\b(for|by|as a|in) (comparison|reference)\b|\bas a (control|sanity check)\b")
_VARIATION = re.compile(
    r"(?i)(?:^\W*|\b(?:also|and|but|however|besides|interestingly|that),? )(?:(?:if|when) (?:I|we|you|one) (?:\w+ )?"
    r"(?:set|change|replace|swap|switch|remove|delete|drop|omit|leave out|comment out|uncomment)"
    r"|(?:after |by )?(?:changing|replacing|swapping|switching|removing|deleting|dropping|commenting out))\b"
    r"|(?:^\W*|, )without (?:it|this|that|them),"
)
_WHICH_IS_FINE = r"which (is|seems) (fine|ok|okay|correct|expected|reasonable|good)\b"
_AS_DESIGNED = re.compile(rf"(?i), {_WHICH_IS_FINE}|^(otherwise|if (this|that) is not)\b")
_CUES = re.compile(
    rf"""(?ix)
    (?P<fault>{_NOT}\ (?:\w+\ )?(?:work|run|behave|happen\ as|the\ case|correct|fine|ok|right|expected)\w*
        (?:\ (?:fine|correctly|properly|as\ expected))?
      | \b{_WRONGLY_ACCEPTS}\w*
      | \b(?:wrong\w*|incorrect\w*|unexpected\w*|buggy|broken|breaks|fail\w*|crash\w*|segfault\w*|hangs|reproduc\w+)\b
      | \b(?:expect\w*|should)\ [^.,;]{{0,40}}?\b(?:be\ (?:the\ same|equal|identical)|match|agree)(?=\W*$) | [❌✗✘])
    | (?P<contrast>\b(?:works|worked|succeeds|is\ working)\b | [✅✔✓]
      | \bpasses\b(?!\ `|\ (?:an?|its?|them|the)\ (?!tests?\b|checks?\b))
      | \b(?:correctly|properly|rightly)\ (?:fail|break)\w* | \b(?:fine|okay|ok|correctly|properly|rightly)\b
      | \b(?:can\ (?:generate|give|return|produce|compute)|(?:generate|give|return|produce|compute)s)
        \ (?:the\ )?correct\b(?:\ \w+)?
      | \bas\ (?:it\ should|they\ should|expected|intended|documented)\b
      | \b(?:what|as)\ (?:I|we|one)(?:'d|\ would)?\ expect\w*
      | \b(?:is|are|looks?|will\ be)\ (?:correct|right|good)\b | ^\W*(?:correct|good)\W*$
      | \b(?:no|without(?:\ an?y?)?)\ (?:problem|issue|crash|segfault|hang)s?\b
      | {_NOT}\ (?:crash|segfault|hang|fail|happen|occur|trigger(?!\ (?:an?|any)\b))\b
      | \bdoes\ (?:check|raise|reject|throw|work)\b)
    | (?P<elsewhere>\b(?:numpy|scipy|tensorflow|jax|matlab|mindspore|paddle\w*)\b(?![.(])
      | \b(?:other\ (?:frameworks|libraries)|used\ to|previously|formerly)\b
      | \b(?:old|older|earlier|previous)\ (?:\w+\ )?(?:version|release|behaviou?r|output|result)s?\b)
    | (?P<expected>\b(?:expect(?:ed|ing|s|ation)?|should|ought|supposed|desired|want(?:ed)?|instead\ of|rather\ than)\b
        (?:\ (?:\w+\ )?(?:fail|get))?
      | \b(?:correct|right)\ (?:output|result|answer|value|behaviou?r)s?\b | \b(?:and|,)\ not\b)
    | (?P<actual>\b(?:actual(?:ly)?|observed|current(?:ly)?|now|got|instead)\b
      | \b(?:just|only|merely|still)\ (?:returns|gives|prints|outputs|yields|produces)\b)
    | (?P<turn>\b(?:but|however|whereas|while|yet|until|unless|except)\b)
    """
)
_STANCES: dict[str | None, Stance] = {
    "fault": "actual",
    "actual": "actual",
    "expected": "expected",
    "contrast": "contrast",
    "elsewhere": "contrast",
    "turn": "neutral",
}
_A_RELEASE = re.compile(r"\b[012]\.\d+\b|(?i:\b(nightly|master|versions?|releases?)\b)")
_CLAUSE_END = re.compile(r"(?i)[;,] |\b(?:but|however|whereas|while)\b| and (?=(?:crashes|dies|raises|throws) )")
_HYPOTHETICAL = re.compile(
    rf"(?i){_NOT}|\b(no|without|should|expect\w*|instead of|rather than|avoid\w*|prevent\w*|used to|might|could)\b"
)

USES_TORCH = re.compile(r"\b(torch|nn|F)\.")
CRASH = re.compile(
    r"(?i)\bseg(mentation)?[- ]?(fault|violation)|floating[- ]?point ?exception|\bbus error|illegal instruction"
    r"|\b(SIG(SEGV|FPE|ABRT|BUS|ILL)|SEGV|FPE)\b|\baborted \(core|core[- ]dump|dumps core|double free|access violation"
    r"|\b(crash(es|ed)?|kill(s|ed)|aborts) (the |my )?(whole |entire )?(python|interpreter|process|kernel)"
    r"|\b(python|interpreter|process|kernel) (just )?(dies|died|aborts|to (crash|die|abort)\b)"
    r"|\b(interpreter|process|kernel) crash|hard crash"
)
HANG = re.compile(
    r"(?i)\bhang(s|ing)?\b|\bhung\b|\bdead-?lock|\b(gets?|got|is|getting|stays?) stuck\b(?! (at|on) (zero|\d|nan))"
    r"|\bfreezes\b(?! (the|all|a)\b)|\b(infinite|endless) loop|\b(runs|blocks|waits|loops|spins) (forever|indefinitely)"
    r"|\bnever (returns|finishes|terminates|ends|exits|completes|comes back)\b(?! (an?|the|any)\b)"
)
OUT_OF_MEMORY = re.compile(r"(?i)\bout[- ]of[- ]memory\b|\bOOM\b|\bprocess (gets?|got|is|was) killed\b")
WRONG_VALUE = re.compile(
    r"(?i)\b(wrong|incorrect|garbage|bogus|inaccurate|different|inconsistent|unexpected)(ly)? (\w+ )?"
    r"(results?|values?|outputs?|answers?|gradients?|numbers?)\b|\b(is|are) (wrong|incorrect)\b"
)
VARIES = re.compile(
    r"(?i)\b(non-?|in|not )determinis|\b(not |ir|non-?)reproducible|\b(between|across) runs|\brun[- ]to[- ]run"
)
OF_ROUNDING = re.compile(
    r"(?i)(?<!mixed )(?<!half )(?<!double )\b(im)?precis(e|ion)\b|\binexact|\bround(ing|-?off) error"
    r"|\bnot exact|\bnon-zero (value|result|output)"
)
NOW_AND_THEN = re.compile(
    r"(?i)\b(sometimes|randomly|intermittent(ly)?|occasionally|sporadic(ally)?|flaky|not always|semi-reproducible)\b"
)
OTHER_TROUBLE = re.compile(
    r"(?i)\b(raises|throws|crash(es|ed)?|fails with|errors out|(an|this|the following) (error|exception)"
    r"|slow(er|down)?|leak(s|ing)?)\b"
)
GIVES = re.compile(r"(?i)\b(return(s|ed)?|gives?|gave|print(s|ed)?|outputs?|yields?|produces?|results?|get|got)\b")
FAILS = re.compile(rf"(?i)\b(breaks|fails(?! to)|cannot|can't)\b|{_NOT} work")
ANY_ERROR = re.compile(r"(?i)error|exception|traceback|assert|crash|\b(rais|thr[eo]w|unsupported)")
ANY_FAILURE = re.compile(
    rf"{ANY_ERROR.pattern}|\b(fail|break|broke)|{_NOT} (\w+ )?(work|support|implement|run|compile)"
)
_WANTS_ERROR = re.compile(
    rf"""(?ix)\b(should|must|ought\ to|supposed\ to|needs?\ to|expect\w*\b[^,;]{{0,60}}?\ to
        | (suggest|propose|recommend)\ that\b[^,;]{{0,60}}? | (better|nice|good|helpful|safer)\ (to|if\ \S+))
      \ (?!not\b|never\b)((most|very|at)\ )?(\w+\ )?
      (raise|throw|error|fail|refuse|reject|complain|check|validate|be\ (rejected|refused|disallowed|an\ error)
        | (give|get|see|produce|report|return|result\ in|trigger)\ an?\ (\w+\ )?{_AN_ERROR})
    | {_AN_ERROR}\W{{0,2}}\ (\w+\ )?(should\ be|must\ be|to\ be|is\ expected|was\ expected)\b(?!\ (more|clear|better))
    | \b(should|must)(\ not|n't)\ (work|succeed|be\ (allowed|accepted|permitted))\b(?!\ (differently|like|th\w+\ way))
    | \bshouldn't\ [^,;]{{0,60}}?\ (raise|throw|fail|give\ an\ error)\b[^.]*\?
    | \b(expect\w*:?|expect\ there\ to\ be|there\ should\ be
        |(expected|correct|desired)\ (behaviou?r|result|outcome)\ (is|would\ be))\ (an?|some)\ (\w+\ )?\W?{_AN_ERROR}
    | \b(instead\ of|rather\ than)\ (raising|throwing|erroring|failing|an\ error|an\ exception|being\ rejected)"""
)
_IS_AN_ERROR = re.compile(
    rf"(?i)\W*((it |to )?(raises?|throws?)\b|(an?|some) (\w+ ){{0,2}}\W?[\w.]*{_AN_ERROR}|\w*error\W*$)"
)
_LACKS_ERROR = re.compile(
    rf"""(?ix)({_NOT}|\bfails?\ to)\ (\w+\ )?
      ((raise|throw)(?!\w*\ (\w+\ ){{0,2}}(\w*warning|clear|helpful|informative|meaningful|descriptive))
      |error\b|reject|validate|check(ed|s)?\b|(give|produce|report|get)\ an?y?\ {_AN_ERROR})
    | \b(no|without\ (raising|throwing)(\ any?)?)\ {_AN_ERROR}\ (is\ |was\ |gets\ )?(raised|thrown)
    | \b(causes?|gives?|produces?|issues?)\ no\ {_AN_ERROR} | \bthere\ is\ no\ {_AN_ERROR}[;,]\ instead
    | \bonly\ (raises|throws|(gives|issues|causes)\ (an?\ )?{_AN_ERROR})
    | \b(raises|throws)\ (no\b(?!\ warning)|nothing) | \bnothing\ is\ raised | \bsilently\ (accept|succeed|allow|pass)
    | \b(missing|lacks?(\ of)?|no)\ (an?\ )?(\w+\ )?(check|validation)s?\b
    | \b(asserts|checks|validates|rejects)\b.*[,;]\ .*\b(does\ not|doesn't)\W*$
    | \b(invalid|illegal)\b.{{0,200}}\bbut\b.{{0,100}}\b(succeeds?|passes|runs)\b
    | \b{_WRONGLY_ACCEPTS} | \bcan\ succeed\b
    | \b(accepts?|allows?|tolerates?)\ (an?\ )?(invalid|illegal|wrong|out-of-\w+)
    | \b(is|are)\ (silently\ )?accepted\b"""
)
_UNCLEAR = r"(misleading|confusing|cryptic|obscure|opaque|unclear|unhelpful|uninformative|better|clearer|clarity)"
_FAULTS_A_MESSAGE = re.compile(
    rf"""(?ix)\b({_UNCLEAR}\W+(\w+\W+){{0,2}}({_AN_ERROR}|messages?)
    | (wrong|incorrect|bad|missing|(improve|fix)(\ the)?|typo\ in(\ \w+)?)\ (error|exception)\ (message|description)s?
    | error\ messages?\ ((wrong|incorrect)(ly)?|does(\ not|n't)|claims|mentions|refers)
    | (messages?|(error|exception)\ (information|description|text))\ (\S+\ ){{0,4}}(is|are)\ (\w+\ )?
      ({_UNCLEAR}|wrong|incorrect(ly)?|inaccurate|not\ (accurate|clear|correct|helpful)))\b"""
)
_BUILTIN_ERROR = re.compile(r"(?i)\b(assertion|attribute|index|key|overflow|recursion|runtime|type|value) ?error\b")
_OR_ELSE = re.compile(
    r"(?i)\beither\b.*\bor\b|^\W*((short of|failing|barring) that|alternatively)"
    r"|\bor,? (at (the very )?least|else|(it )?should|return|give|produce|be|work|raise|throw|error|an? e)"
)


def with_error_names(sentence: str) -> str:
    """Python's own errors as they are spelled, for "assertionerror" and "an assertion error"."""
    sentence = re.sub(r"(?i)\b(division[- ]by[- ]zero|zero[- ]division) error\b", "ZeroDivisionError", sentence)
    return _BUILTIN_ERROR.sub(lambda found: f"{found[1].capitalize()}Error", sentence)


def sentences(text: str) -> list[str]:
    return [each for each in re.split(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[^\d\s][.!?])\s+|(?<=\d\.) +(?=[A-Z])", text) if each]


def clauses(sentence: str) -> list[str]:
    return _CLAUSE_END.split(sentence)


def stance(words: str) -> Stance:
    """How these words present what comes after them. The last cue decides: "this works, but that fails:"."""
    words = words[-LONGEST:]
    if _REMEDY.search(words) or _COMPARISON.search(words):
        return "contrast"
    cues = [cue.lastgroup for cue in _CUES.finditer(words)]
    return _STANCES[cues[-1]] if cues else "neutral"


def varies_the_script(sentence: str) -> bool:
    """Whether it tells of an edit, so that its result is not that of the script as it stands."""
    return _VARIATION.search(sentence[:LONGEST]) is not None


def tells_of_the_design(sentence: str) -> bool:
    """Whether what it says happens is given as how things should be, on the way to the complaint."""
    return _AS_DESIGNED.search(sentence[:LONGEST]) is not None


def approves_what_came_before(words: str) -> bool:
    """As the words after a paste may: "which is fine, but"."""
    return re.match(rf"(?i)\W*({_WHICH_IS_FINE}|as expected[.,])", words) is not None


def is_remedy(words: str) -> bool:
    return _REMEDY.search(words[-LONGEST:]) is not None


def sets_code_aside(words: str, code: str = "") -> bool:
    """Whether the code that they introduce is a remedy or a contrast. Code that works on another release is neither."""
    words = words[-LONGEST:]
    if _REMEDY.search(words) or _COMPARISON.search(words):
        return True
    cues = list(_CUES.finditer(words))
    if not cues or _A_RELEASE.search(words) or "used to" in words:
        return False
    only_a_peer = re.search(r"\b(np|numpy|scipy|tf|jax|jnp)\.", code) and not USES_TORCH.search(code)
    return cues[-1].lastgroup == "contrast" or bool(only_a_peer and any(cue["elsewhere"] for cue in cues))


def claims(pattern: re.Pattern[str], sentence: str) -> Iterator[re.Match[str]]:
    """The matches that the sentence states as fact, and not as denied, wished for or past."""
    for found in pattern.finditer(sentence[:LONGEST]):
        clause = clauses(sentence[: found.start()])[-1]
        if not _HYPOTHETICAL.search(clause[-40:]) and stance(clause) != "contrast":
            yield found


def denies(sentence: str) -> bool:
    return re.search(rf"(?i){_NOT}|\b(no|without|instead of|rather than)\b", sentence[:LONGEST]) is not None


def wants_error(sentence: str, under_expected: bool) -> bool:
    sentence = sentence[:LONGEST]
    return bool(_WANTS_ERROR.search(sentence) or (under_expected and _IS_AN_ERROR.match(sentence)))


def subject_of_a_wish(sentence: str) -> str:
    """The words in its clause before "should raise" and the like."""
    found = _WANTS_ERROR.search(sentence[:LONGEST])
    return clauses(sentence[: found.start()])[-1] if found else ""


def lacks_error(sentence: str) -> bool:
    found = _LACKS_ERROR.search(sentence[:LONGEST])
    return found is not None and not re.search(
        r"(?i)\b(should|must|expect\w*)\b|\b(i|we) (did|have|could|ca)|warnings? (is|are|was|gets?) $",
        clauses(sentence[: found.start()])[-1][-24:],
    )


def faults_a_message(words: str) -> bool:
    """Whether the complaint is about what an error says, and not that it is raised."""
    return _FAULTS_A_MESSAGE.search(words[:LONGEST]) is not None


def offers_a_choice(sentence: str) -> bool:
    """Whether an error is only one of the things that would do."""
    sentence = sentence[:LONGEST]
    return bool(
        _OR_ELSE.search(sentence) and re.search(r"(?i)error|exception|raise|throw|reject|refuse|fail", sentence)
    )
