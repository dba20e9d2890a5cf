"""Queue holds, where two servers share one Postgres."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx

from pixsift.accounts import tokens, users
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import write_sample
from servers import running_server
from stores import scan


def test_two_servers_never_hand_one_image_to_two_people(postgres, tmp_path):
    settings = Settings(tmp_path / "home", postgres.new_database())
    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(settings))
        scan(workspace, write_sample(tmp_path / "set"), embeddings=False)
        shared = {"database_url": settings.database_url, "token": "the-teams-token"}
        homes = (tmp_path / name for name in ("one", "two"))
        servers = [stack.enter_context(running_server(home, **shared)) for home in homes]

        def client(server, token):
            headers = {"Authorization": f"Bearer {token}"}
            url = f"{server.url}/api/v1/datasets/1"
            made = httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)
            return stack.enter_context(made)

        def reviewer(number):
            user_id = users.add_account(workspace, f"person{number}").id
            users.grant(workspace, 1, user_id, "reviewer")
            token = tokens.make_token(workspace, user_id, "tests")[1]
            return [client(server, token) for server in servers]

        def hand(api, queue, count, tab=""):
            answer = api.post(f"/queues/{queue}/claims?tab={tab}", json={"count": count})
            items = answer.raise_for_status().json()["items"]
            return [image["id"] for item in items for image in item["images"]]

        people, owner = [reviewer(n) for n in range(4)], client(servers[0], servers[0].token)
        images, groups = (
            owner.post("/queues", json={"name": "Ours", **members}).json()["id"]
            for members in ({"filter": {}}, {"groups": "all"})
        )

        # Groups that are held through one server, in two tabs, of which one is then closed.
        first, second = people[0][0], people[1][1]
        grouped = hand(first, groups, 5, "a")
        assert (len(grouped), hand(first, groups, 5, "b")) == (4, grouped)
        people[0][1].delete(f"/queues/{groups}/claims?tab=b").raise_for_status()
        others = hand(second, images, 50)
        assert (len(others), set(others) & set(grouped)) == (25, set())
        people[0][1].delete(f"/queues/{groups}/claims?tab=a").raise_for_status()
        assert len(hand(second, images, 50)) == 29
        assert hand(first, groups, 5) == []
        second.delete(f"/queues/{images}/claims").raise_for_status()

        def work(number):
            """Claims through one server, and decides through the other."""
            claiming, deciding = people[number][:: 1 if number % 2 else -1]
            decided = []
            while ids := hand(claiming, images, 2):
                body = {"tag": "Keep", "image_ids": ids}
                deciding.post("/taggings", json=body).raise_for_status()
                decided += ids
            return decided

        with ThreadPoolExecutor(4) as pool:
            shares = list(pool.map(work, range(4)))
        assert sorted(each for share in shares for each in share) == sorted(others + grouped)
        credit = {each["user"]: each["done"] for each in owner.get("/queues/1").json()["people"]}
        assert credit == {f"person{n}": len(share) for n, share in enumerate(shares) if share}
