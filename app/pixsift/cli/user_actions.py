"""What each action of `pixsift user` does. A link or a token is all that its action prints."""

import time
from argparse import Namespace

from pixsift.accounts import invites, tokens, users
from pixsift.cli.address import last_port
from pixsift.cli.serve import DEFAULT_PORT
from pixsift.cli.terminal import printable
from pixsift.db.accounts import Role
from pixsift.db.tables import OWNER_ID
from pixsift.errors import InvalidInputError
from pixsift.services.datasets import dataset_state, list_datasets
from pixsift.workspace import Workspace

_OPTIONS = ("name", "dataset", "role", "admin", "token")
_GRANTS = ["NAME --dataset", "NAME --dataset --role", "NAME --admin"]
# An option that its action would pass over is a mistake. Any other action takes just NAME.
_FORMS = {
    "list": [""],
    "invite": ["--dataset", "--dataset --role"],
    "add": ["NAME", *_GRANTS],
    "grant": _GRANTS,
    "deny": ["NAME --dataset", "NAME --admin"],
    "revoke": ["NAME --token"],
}


def check_options(options: Namespace) -> None:
    given = " ".join(f"--{name}" for name in _OPTIONS if getattr(options, name))
    forms = _FORMS.get(options.action, ["NAME"])
    if given.replace("--name", "NAME") not in forms:
        ways = " or ".join(f"`{form}`" if form else "nothing more" for form in forms)
        raise InvalidInputError(f"pixsift user {options.action} takes {ways}.")


def perform(workspace: Workspace, options: Namespace) -> None:
    role: Role = options.role or "reviewer"
    if options.dataset:
        dataset_state(workspace, options.dataset)
    if options.action == "list":
        _list(workspace)
    elif options.action == "invite":
        _print_link(workspace, OWNER_ID, options.dataset, role)
    elif options.action == "add":
        user_id = users.add_account(workspace, options.name).id
        _grant(workspace, user_id, options, role)
        _print_link(workspace, user_id)
    else:
        _change(workspace, users.account_named(workspace, options.name).id, options, role)


def _change(workspace: Workspace, user_id: int, options: Namespace, role: Role) -> None:
    match options.action:
        case "reset":
            _print_link(workspace, user_id)
        case "grant" | "deny":
            _grant(workspace, user_id, options, role if options.action == "grant" else None)
        case "token":
            print(tokens.make_token(workspace, user_id, "From the command line")[1])
        case "tokens":
            for each in tokens.list_tokens(workspace, user_id):
                made = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.created_at))
                print(f"{each.id:<6}{each.kind:<9}{made}  {printable(each.name)}")
        case "revoke":
            tokens.revoke(workspace, user_id, options.token)
        case "remove":
            users.remove_account(workspace, user_id)


def _grant(workspace: Workspace, user_id: int, options: Namespace, role: Role | None) -> None:
    if options.admin:
        users.set_admin(workspace, user_id, role is not None)
    elif options.dataset:
        users.grant(workspace, options.dataset, user_id, role)


def _print_link(
    workspace: Workspace, user_id: int, dataset_id: int | None = None, role: Role | None = None
) -> None:
    settings = workspace.settings
    origin = settings.public_url or f"http://127.0.0.1:{last_port(settings.home, DEFAULT_PORT)}"
    print(origin + invites.invite(workspace, user_id, dataset_id, role)[1])


def _list(workspace: Workspace) -> None:
    for account, roles in users.list_accounts(workspace):
        held = ", ".join(f"{role} of dataset {number}" for number, role in sorted(roles.items()))
        print(f"{account.name:<23} {'administrator' if account.is_admin else held or 'no role'}")
    for state in reversed(list_datasets(workspace)):
        print(f"Dataset {state.dataset.id} is {printable(state.dataset.name)}")
