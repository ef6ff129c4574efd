"""Engineering units after a number, as in `70.5 °C`.

Only known ones count, and a single letter only after a space: `101A` and `12 May` are no measurements.
"""

import re

_LETTER = "[ACFJKLNSVWdghlmst]"
_PREFIXED = "Pa|Hz|Wh|VA|var|Nm|\u03a9|[oO]hm|bar[ag]?"
_PLAIN = (
    "[°º] ?[CFK]?|℃|℉|[dD]eg ?[CF]?|%(?: ?(?:RH|rh|LEL))?|psi[ag]?|PSI[AG]?|Bar|atm|(?:[mc]m|in)H(?:g|2O)|rpm|RPM|"
    "1/min|pp[mb]|pH|dBA?|N?m[23²³]|ft|in|mils?|lbs?|gal|gpm|GPM|s?cfm|hp|min|hr|rad"
)
_PREFIX = "[µ\u03bcumchkMG]"
_WORD = f"{_PREFIX}(?:{_PREFIXED}|[AJLNSVWglms])|{_PREFIXED}|{_PLAIN}"
_UNIT = f"(?:{_WORD}|{_LETTER})/(?:{_WORD}|{_LETTER})[2²]?|{_WORD}"
_SPACE = "[ \u00a0\u202f]"
WITH_UNIT = rf"^(?P<number>.*\d\)?)(?P<unit>{_SPACE}?(?:{_UNIT})|{_SPACE}{_LETTER})$"
_WITH_UNIT = re.compile(WITH_UNIT)


def without_unit(cell: str) -> str:
    if not cell.strip("0123456789.,+-"):  # most are bare numbers, and the pattern is slow on those
        return cell
    match = _WITH_UNIT.match(cell)
    return match["number"] if match else cell
