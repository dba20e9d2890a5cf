"""Invite people, and manage their accounts, roles and API tokens."""

import argparse

from pixsift.settings import Settings

ACTIONS = {
    "list": "show every account with its roles, and the datasets' ids",
    "invite": "print a link that lets one person join a dataset",
    "add": "make an account, and print a link that sets its password",
    "reset": "print a link that sets a new password",
    "grant": "give a role in a dataset, or make an administrator",
    "deny": "take that away",
    "token": "make an API token and print it",
    "tokens": "show the tokens and browsers of a user",
    "revoke": "revoke one of them",
    "remove": "close the account; its decisions stand",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, actions = parser.add_argument, "; ".join(f"{k}: {v}" for k, v in ACTIONS.items())
    add("action", choices=ACTIONS, metavar="ACTION", help=actions)
    add("name", nargs="?", metavar="NAME", help="the user's name")
    add("--dataset", type=int, metavar="ID", help="for invite, add, grant and deny")
    add("--role", choices=("viewer", "reviewer", "owner"), help="default: reviewer")
    add("--admin", action="store_true", help="owns every dataset, and may add more")
    add("--token", type=int, metavar="ID", help="for revoke")


def run(options: argparse.Namespace) -> int:
    from pixsift.cli.user_actions import check_options, perform
    from pixsift.workspace import open_workspace

    check_options(options)
    with open_workspace(Settings.from_environment()) as workspace:
        perform(workspace, options)
    return 0
