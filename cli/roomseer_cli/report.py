"""The command `roomseer report`."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomseer_cli.options import JsonOption, NamesArgument, SiteOption
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically

if TYPE_CHECKING:
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.usage.period import ReportPeriod


def report(
    names: NamesArgument = None,
    first: Annotated[
        str | None, typer.Option(metavar="DATE", help="The first day, as in 2027-03-01.")
    ] = None,
    last: Annotated[str | None, typer.Option(metavar="DATE", help="The last day. Default: today.")] = None,
    month: Annotated[
        str | None,
        typer.Option(metavar="[MONTH]", help="A whole month, as in 2027-03. Default: the last one."),
    ] = None,
    hours: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help='Working hours. Default: "mon-fri 08:00-18:00", or the site\'s.'),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each room.")] = False,
    as_json: JsonOption = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it here, as CSV or JSON if its name says so.")
    ] = None,
    site: SiteOption = Path(),
) -> None:
    """Report how the rooms were used, from the dashboard's history, as one printable HTML file.

    Example: roomseer report --month 2027-03
    """
    from roomseer_deploy.site.folder import Site
    from roomseer_deploy.usage import formats
    from roomseer_deploy.usage.survey import survey

    if as_csv and as_json:
        raise InputError("roomseer report", "takes --csv or --json", "Give one of them")
    if out and not (as_csv or as_json):
        as_csv, as_json = out.suffix.lower() == ".csv", out.suffix.lower() == ".json"
    opened = Site.open(site)
    period = _period(opened, first, last, month, hours)
    usage = survey(opened, period, names or [])
    for note in usage.notes:
        print(note, file=sys.stderr)
    if as_json:
        text = json.dumps([formats.figures(room) for room in usage.rooms]) + "\n"
    elif as_csv:
        text = formats.as_csv(usage)
    else:
        from roomseer_deploy.usage.page import as_document

        text, out = as_document(usage, opened.name), out or Path(f"{period.file_stem(opened.name)}.html")
    if out:
        write_atomically(out, text.encode())
        print(f"Wrote {out}")
    else:
        print(text, end="")


def _period(
    site: "Site", first: str | None, last: str | None, month: str | None, hours: str | None
) -> "ReportPeriod":
    from roomseer_deploy.site.settings import whole_hours
    from roomseer_deploy.usage.period import LAST_MONTH, ReportPeriod, read_day, read_month
    from roomseer_edge.config.hours import Week
    from roomseer_edge.config.strict import as_input_error

    if (month and (first or last)) or (last and not first):
        raise InputError("roomseer report", "needs one period", "Give --first DATE --last DATE, or --month")
    try:
        working_hours = site.settings.working_hours if hours is None else whole_hours(Week.parse(hours))
    except ValueError as error:
        raise as_input_error("--hours", error) from None
    today = datetime.now(site.zone).date()
    if first:
        return ReportPeriod(read_day(first), read_day(last) if last else today, working_hours)
    return ReportPeriod(*read_month(month or LAST_MONTH, today), working_hours)
