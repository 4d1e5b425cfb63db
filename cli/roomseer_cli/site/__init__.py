"""The command `roomseer site`."""

import typer

from roomseer_cli.site import add, init, keys, move, replace

app = typer.Typer(
    help="Make a site, add its devices and look after its keys. Example: roomseer site add kitchen",
    rich_markup_mode=None,
)
for command in (
    init.init,
    add.add,
    replace.replace,
    keys.backup,
    keys.restore,
    keys.revoke,
    keys.renew,
    move.move,
):
    app.command()(command)
