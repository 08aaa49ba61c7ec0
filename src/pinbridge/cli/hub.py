"""Runs, inspects and stops the shared hub."""

import click

from pinbridge.cli.common import Json, board_options, echo, json_option, launch_of, show, table
from pinbridge.client.attach import ask_running_hub
from pinbridge.errors import Code, PinbridgeError


@click.group(invoke_without_command=True)
@board_options
@click.pass_context
def hub(ctx: click.Context) -> None:
    """Run the hub in the foreground, keeping the configured boards open."""
    if ctx.invoked_subcommand:
        return
    from pinbridge.boards.caller import Owner
    from pinbridge.config.load import load_settings
    from pinbridge.daemon.process import run_hub
    from pinbridge.daemon.service import Service
    from pinbridge.hub.session import Session

    settings = load_settings(launch_of())

    async def started(service: Service) -> None:
        session = Session(service.hub, settings, Owner("pinbridge hub"), operator=True)
        service.sessions.add(session)
        session.attach_all()
        echo(f"The hub is running, with {len(settings.boards)} boards. Ctrl-C ends it.", err=True)

    if run_hub(stay=True, started=started):
        raise PinbridgeError(Code.BUSY, "A hub is running already. `pinbridge hub stop` ends it.")


@hub.command()
@json_option
def status() -> None:
    """Say whether a hub runs, and whom it serves."""
    show(ask_running_hub("status") or {"running": False}, _show_status)


@hub.command()
def stop() -> None:
    """End the hub. Unheld outputs go safe; a client that is still open starts another."""
    echo("The hub has stopped." if ask_running_hub("shutdown") else "No hub is running.")


def _show_status(result: Json) -> None:
    if not result["running"]:
        echo("No hub is running.")
        return
    echo(f"Hub {result['version']}, process {result['pid']}")
    echo(f"Clients: {', '.join(result['clients']) or 'none'}")
    table([(board["id"], board["state"], board["address"]) for board in result["boards"]])
