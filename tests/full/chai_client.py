"""Drives Chaiverse's own client, in its own environment: chai_client.py URL KEY MODEL."""

import json
import sys

from chai_guanaco import chat, feedback, formatters, submit, utils

url, key, model = sys.argv[1:]
utils.BASE_URL = chat.BASE_URL = feedback.BASE_URL = url

# The client sends no seed, so top_k is what makes its replies repeat.
submission = {
    "model_repo": model,
    "model_name": "from-chai",
    "generation_params": {"temperature": 0.8, "top_k": 1, "stopping_words": ["\n"], "best_of": 2},
    "formatter": formatters.PygmalionFormatter().dict(),
}
submission_id = submit.submit_model(submission, key)["submission_id"]

# ModelSubmitter.submit is the call above and this one, after a prompt to accept Chai's licence.
status = submit.ModelSubmitter(key, verbose=True)._wait_for_model_submission(submission_id)

persona = chat.BotConfig("A lighthouse keeper.", "Ida: The lamp is lit.", "Good evening.", "Ida")
bot = chat.Bot(chat.get_chat_endpoint_url(submission_id), key, persona)
replies = [bot.get_response(text) for text in ("Any ships tonight?", "How is the weather?")]

submit.deactivate_model(submission_id, key)
print(json.dumps({"status": status, "replies": replies, "after": submit.get_my_submissions(key)}))
