"""`roomseer site`"""

import typer

from roomseer_cli.site import keys, replacing, setup

app = typer.Typer(
    help="Make a site, add its devices and look after its keys. Example: roomseer site add kitchen",
    rich_markup_mode=None,
)
for command in (
    setup.init,
    setup.add,
    replacing.replace,
    keys.backup,
    keys.restore,
    keys.revoke,
    keys.renew,
    setup.move,
):
    app.command()(command)
