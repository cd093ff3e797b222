"""Runs where mistral-common is installed: prints its token ids for the chats on stdin."""

import json
import sys

from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

tokenizer = MistralTokenizer.from_file(sys.argv[1])
requests = [ChatCompletionRequest(messages=chat) for chat in json.load(sys.stdin)]
print(json.dumps([tokenizer.encode_chat_completion(each).tokens for each in requests]))
