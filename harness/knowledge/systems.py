"""The systems and processors on which torch may behave otherwise than on Linux with x86."""

OTHER_SYSTEM = (
    r"\b(?i:mac ?os\w*|mac(?:book)?|os ?x|darwin|apple silicon|m[1-4]|win(?:dows)?\d+|windows(?! (?:of|with)\b)"
    r"|aarch64|arm(?:64|v\d\w*)?|raspberry pi|graviton\d?|ppc\w*|power(?:pc|\d+)|s390x|risc-?v\w*)\b"
)
