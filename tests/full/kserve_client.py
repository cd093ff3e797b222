"""kserve_client.py URL KEY PROMPT: prints what KServe's own client is told over V1 and V2."""

import asyncio
import json
import sys

import numpy
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

URL, KEY, PROMPT = sys.argv[1:]
GREEDY = {"temperature": 0, "max_output_tokens": 4}


def headers():
    return {"Authorization": f"Bearer {KEY}"}


async def version_1():
    async with InferenceRESTClient(RESTConfig(protocol="v1")) as client:
        assert await client.is_server_live(URL)
        assert await client.is_model_ready(URL, "smol", headers())
        body = {"instances": [PROMPT], "parameters": GREEDY}
        return (await client.infer(URL, body, "smol", headers()))["predictions"]


async def version_2(binary):
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        assert await client.is_server_live(URL)
        assert await client.is_server_ready(URL)
        assert await client.is_model_ready(URL, "smol", headers())
        tensor = InferInput("prompt", [1], "BYTES")
        tensor.set_data_from_numpy(numpy.array([PROMPT], dtype=object), binary_data=binary)
        request = InferRequest("smol", [tensor], parameters=GREEDY)
        return (await client.infer(URL, request, "smol", headers())).outputs[0].data


print(json.dumps([asyncio.run(call) for call in (version_1(), version_2(False), version_2(True))]))
