"""Rules for details of one machine, one debugging run or one person: GPUs, ids, dates and contacts."""

import re

from skilld.base.problems import Severity
from skilld.checks.leaks.rule import OR_MOVE_IT, around, before, detector, is_example_domain, is_placeholder
from skilld.checks.scanning import Rule


def _warning(name: str, message: str, remedy: str) -> Rule:
    return Rule(name, Severity.WARNING, message, remedy)


GPU = _warning("gpu", "A statement about this machine's GPUs", f"Say how to look them up, {OR_MOVE_IT}")
UUID = _warning("uuid", "A UUID", "Write <id>, unless it is a public constant.")
TASK_ID = _warning("task-id", "The id of one task or run", "Write <id>.")
DATED = _warning(
    "dated-note", "A dated note from one run", "Keep the lesson, and remove the date and the run."
)
LESSONS = _warning("lessons-file", "A mention of a private lessons file", "State the lesson itself.")
EMAIL = _warning("email", "A personal e-mail address", "Use one at example.com.")
PHONE = _warning("phone", "A phone number", "Use one that is reserved for fiction, such as +1 202 555 0100.")

_GPU_MODEL = (
    r"(?:GPUs?|[AHBVL](?:100|200|800|40S?)s?|A\d{4}|A10G?|[TL]4|RTX ?\w{4,5}|[345]0[6-9]0s?|MI\d{3}X?)"
)
_THIS_MACHINE = (
    r"(?:this|our|my) (?:\w+ )?(?:machine|host|box|server|node|workstation|cluster|rig|desktop|laptop|devbox)"
)
_NUMBER = r"(?:\d{1,3}|one|two|three|four|six|eight|dual|an?)"
_DATE = r"20[2-9]\d-[01]\d-[0-3]\d"
_EVENT = r"(?:run|incident|outage|session|failure|crash|experiment|debugging|postmortem|job)"
_OBSERVED = (
    r"(?:seen|observed|noticed|reproduced|debugged|happened|hit|broke|crashed|failed|learned|learnt|bit us)"
)
_MAIL_PROVIDERS = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|yahoo|icloud|me|proton|protonmail|pm|qq|163|126|foxmail|gmx|yandex"
    r"|fastmail|aol|hey|naver|web)\.[a-z.]{2,6}"
)
_ROLES = re.compile(
    r"(?<![a-z])(?:no-?reply|support|info|hello|contact|sales|security|help|billing|press|privacy|legal|abuse"
    r"|feedback|recipient|sender|alerts?|notifications?|service|team|office)(?![a-z])|^(?:john|jane|alice|bob)$"
)
_STOCK_DOMAINS = re.compile(
    r"company|acme|domain|corp\.|contoso|fabrikam|^(?:my|your|e?mail\.com|org\.|foo|bar\.)|client"
)
_STOCK_UUIDS = (
    "550e8400-",
    "123e4567-",
    "6ba7b81",
    "f47ac10b-58cc",
    "3fa85f64-5717",
    "12345678-",
    "a1b2c3d4-",
)


def _is_random_uuid(match: re.Match[str]) -> bool:
    digits = match[0].lower()
    return len(set(digits)) > 8 and not digits.startswith(_STOCK_UUIDS)


def _is_personal(match: re.Match[str]) -> bool:
    """Tell whether an e-mail address looks like that of a real person."""
    local, domain = match["local"].lower(), match["domain"].lower()
    if (
        is_placeholder(local)
        or is_example_domain(domain)
        or _ROLES.search(local)
        or re.search(r"//\S*$", before(match))  # a URL's user or password
    ):
        return False
    if _MAIL_PROVIDERS.fullmatch(domain):
        return True
    is_file = re.search(
        r"\.(?:png|jpe?g|svg|webp|js|ts|json|py|md|service|local|internal)$|gserviceaccount", domain
    )
    return (
        not is_file
        and not _STOCK_DOMAINS.search(domain)
        and bool(re.fullmatch(r"[a-z]+(?:[._][a-z]+)?\d{0,4}", local))
    )


def _is_real_phone_number(match: re.Match[str]) -> bool:
    """Tell whether the digits look real, and their form or a word nearby marks them as a phone number."""
    digits = re.sub(r"\D", "", match[0])
    made_up = re.search(
        r"555|1234|2345|4567|9876|(\d)\1{3}|7700900|2079460|^1?8(?:00|88|77|66|55|44|33)", digits
    )
    labelled = match[0][0] == "(" or re.search(
        r"(?i)phone|call|tel\b|mobile|cell|sms|whatsapp|reach|contact|电话|手机", around(match, 60)
    )
    return 10 <= len(digits) <= 14 and not made_up and bool(labelled or re.match(r"\+\d{1,3}[ -]", match[0]))


DETECTORS = (
    # Finds "this machine has 8 H100s". Spares conditions, such as "if this machine has a GPU".
    detector(
        GPU,
        [
            f"{word} (?:\\w+ )?(?:machine|host|box|server|node|workstation|cluster|rig|desktop|laptop|devbox)"
            for word in ("this", "our", "my")
        ],
        rf"(?i)\b{_THIS_MACHINE}(?:'s| has| have| is| with| runs|:|,)[^.\n]{{0,50}}\b(?:\d+x)?{_GPU_MODEL}\b"
        rf"|\b{_GPU_MODEL}\b[^.\n]{{0,40}} (?:on|in) {_THIS_MACHINE}",
        lambda match: (
            not re.search(r"(?i)\b(?:if|whether|when|check|unless|detect)\b", before(match, 40) + match[0])
        ),
    ),
    # Finds "we have 4 A100s". Spares it at the start of a quotation.
    detector(
        GPU,
        ["we have ", "i have "],
        rf"(?i)(?<![\"'])\b(?:we|I) have {_NUMBER} ?[x\u00d7]? ?(?:NVIDIA )?{_GPU_MODEL}\b",
    ),
    # Finds random UUIDs. Spares the stock examples, and those with few different digits.
    detector(
        UUID,
        "-[0-9a-f]{4}-[0-9a-f]{4}-",
        r"(?i)(?<![0-9a-z])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-z])",
        _is_random_uuid,
    ),
    # Finds "job 7741093". Spares made-up ids such as 123456, and dates.
    detector(
        TASK_ID,
        [rf"{word}[ _-]?(?:id)?\W{{1,4}}[0-9a-f]{{6}}" for word in ("task", "job", "run", "session")],
        r"(?i)\b(?:task|job|run|session)(?:[ _-]?id)?[ :=#`\"'_-]{1,4}"
        r"(?P<id>\d{6,12}|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,32})(?![\w-])",
        lambda match: not re.search(r"1234|abc|a1b2|000|9876|^20[2-9]\d[01]\d", match["id"].lower()),
    ),
    # Finds "seen in the 2026-05-04 run". Spares a date that is not tied to a run or an incident.
    detector(
        DATED,
        r"20[2-9]\d-[01]\d-",
        rf"(?i)\b{_OBSERVED} (?:\w+ ){{0,3}}(?:on|in|during) (?:the )?{_DATE}"
        rf"|\b(?:the|our|my) {_DATE} (?:\w+ )?{_EVENT}\b|\b{_EVENT} (?:of|on|from) {_DATE}"
        rf"|\b(?:on )?{_DATE}[,:]? (?:we|I) (?:saw|found|hit|noticed|debugged)"
        rf"|\bon {_DATE},? (?:the|our|my) (?:\w+ ){{1,3}}{_OBSERVED}\b",
    ),
    # Finds LESSONS.md, lessons-learned.md and the like. Spares other names, such as piano-lessons.md.
    detector(
        LESSONS, r"lessons[\w.-]{0,12}\.md", r"(?i)(?<![\w-])lessons(?:[_.-](?:learned|local|private))?\.md\b"
    ),
    # Finds a person's address. Spares placeholders, example domains, roles such as support@, and file names.
    detector(
        EMAIL,
        r"@[a-z0-9-]+\.[a-z]",
        r"(?<![\w.+%\\-])(?P<local>[A-Za-z0-9][\w.+-]{1,63})@"
        r"(?P<domain>(?:[A-Za-z0-9-]{1,63}\.){1,4}[A-Za-z]{2,12})(?![\w(:-])",
        _is_personal,
    ),
    # Finds a Chinese mobile number, on a line with the word for a phone. Spares made-up digits.
    detector(PHONE, "电话 手机", r"(?<!\d)1[3-9]\d{9}(?!\d)", _is_real_phone_number),
    # Finds international and North American numbers. Spares fictional and toll-free ones.
    detector(
        PHONE,
        r"\+\d[\d\x20().-]{9} \(\d{3}\) -\d{3}-\d{4}",
        r"(?<![\w+.-])(?:\+\d{1,3}(?:[ -]?\(?\d{1,5}\)?){2,5}"
        r"|\(\d{3}\) ?\d{3}[ -]\d{4}|\d{3}-\d{3}-\d{4})(?![\w-]|\.\d)",
        _is_real_phone_number,
    ),
)
