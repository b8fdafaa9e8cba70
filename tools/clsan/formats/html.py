"""One self-contained page, from the files in page/."""

import base64
import hashlib
import itertools
import site
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clsan import layout, rules
from clsan.errors import UserError
from clsan.findings import SEVERITIES, Frame, Side
from clsan.formats import digest, timeline
from clsan.report import Report
from clsan.sources import Sources
from clsan.wording import counted, printable

_PAGE = Path(__file__).with_name("page")


def render(report: Report, sources: Sources) -> str:
    # The interpreter starts without its packages, which no other command needs.
    site.main()
    try:
        import jinja2
        from markupsafe import Markup
    except ImportError as error:
        raise UserError("the HTML report needs Jinja2; on Debian or Ubuntu, install python3-jinja2") from error

    def as_text(value: object) -> object:
        return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        finalize=as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        sources=sources,
        counted=counted,
        digest=digest,
        lay_out=timeline.lay_out,
        rows_of=_rows_of,
        rules=rules.all_rules(),
    )
    script = (_PAGE / "filter.js").read_text(encoding="utf-8")
    counts = Counter(entry.finding.severity for entry in report.entries)
    by_rule = itertools.groupby(report.entries, key=lambda entry: entry.finding.rule)
    return templates.get_template("report.html").render(
        report=report,
        groups=[(rule, list(entries)) for rule, entries in by_rule],
        severities={severity: counts[severity] for severity in SEVERITIES if counts[severity]},
        version=layout.version(),
        style=Markup((_PAGE / "style.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def _rows_of(side: Side) -> Iterator[tuple[int, Frame, int]]:
    """The depth and frame of each row of a stack, and how many of the test runner's frames it stands for."""
    numbered = enumerate(side.stack_up_to_main)
    for folds, group in itertools.groupby(numbered, key=lambda item: item[1].runner and not item[1].site):
        rows = list(group)
        yield from [(*rows[0], len(rows))] if folds else [(*row, 0) for row in rows]
