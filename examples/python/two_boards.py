import asyncio

import pinbridge


async def main() -> None:
    async with pinbridge.AsyncClient({"left": "sim://mcpu", "right": "sim://firmata"}) as client:
        reads = [client.board(name).adc_read("light") for name in ("left", "right")]
        print([reading["value"] for reading in await asyncio.gather(*reads)])


asyncio.run(main())
