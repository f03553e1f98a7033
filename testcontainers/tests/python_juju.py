"""Uses the simulator through Juju's own client, from the files in JUJU_DATA.

Takes the password of the saved account. Prints what it was told, as JSON.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from juju.client.jujudata import FileJujuData
from juju.controller import Controller

SAVED = FileJujuData().controllers()["sim"]
ENDPOINT = SAVED["api-endpoints"][0]


async def connect(**credentials):
    controller = Controller()
    await controller.connect(
        endpoint=ENDPOINT,
        cacert=SAVED["ca-cert"],
        username=FileJujuData().accounts()["sim"]["user"],
        **credentials,
    )
    return controller


async def by_password(password):
    controller = await connect(password=password)
    uuid = (await controller.model_uuids())["default"]
    await controller.grant("bob", "superuser")
    await controller.grant_model("dave", uuid, "write")
    erin = await controller.add_user("erin", password="first")
    await erin.set_password("second")
    offer = (await controller.list_offers("default")).results[0]
    await erin.grant("consume", offer_url=offer.offer_url)
    model = await controller.get_model_info(model_uuid=uuid)
    await controller.disconnect()
    return {
        "model": {user.user: user.access for user in model.users},
        "offer": {user.user: user.access for user in offer.users},
    }


async def by_cookie():
    jar = Path(os.environ["JUJU_DATA"], "cookies", "sim.json")
    cookies = json.loads(jar.read_text())
    # Juju files a cookie under the controller's UUID. This client looks only under
    # the address that it dials, so it has to be handed the cookie.
    for cookie in cookies:
        cookie["Domain"] = ENDPOINT.rpartition(":")[0]
    controller = await connect(password=None, macaroons=cookies)
    users = await controller.get_users()
    await controller.disconnect()
    return sorted(user.username for user in users)


async def main():
    seen = await by_password(sys.argv[1])
    seen["users"] = await by_cookie()
    json.dump(seen, sys.stdout)


asyncio.run(asyncio.wait_for(main(), timeout=120))
