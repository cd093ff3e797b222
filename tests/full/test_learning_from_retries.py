"""An app's users only chat and retry, and a head trained on that beats the built-in ranker."""

import json
import re
import threading
from collections import Counter, defaultdict
from random import Random

import openai

from tests.support.arena import ScriptedModels
from tests.support.public_data import public_file
from tests.support.real_models import download

USERS, TURNS, PATIENCE = 60, 3, 4
# An experiment's salt is random. At the effect that this test finds, a verdict takes about 50.
MAX_USERS_IN_EXPERIMENT = 600


def is_liked(reply):
    """The hidden taste: talk of animals. Only the retries tell Paddock of it."""
    return bool(re.search(r"\b(dog|cat|pet|animal|horse|bird|puppy|kitten)s?\b", reply.lower()))


class Pool:
    """Turns of real chats, a quarter of them liked. Both kinds have the same lengths."""

    def __init__(self, turns):
        liked = [turn for turn in turns if is_liked(turn)]
        by_length = defaultdict(list)
        for turn in turns:
            if not is_liked(turn):
                by_length[len(turn)].append(turn)
        random = Random(0)
        self.replies = liked + [random.choice(by_length[len(turn)]) for turn in liked * 3]
        self._asked = Counter()
        self._lock = threading.Lock()

    def draw(self, heard):
        """A message gets the same candidates in whatever order they are asked for."""
        with self._lock:
            self._asked[heard] += 1
            return Random(f"{heard} {self._asked[heard]}").choice(self.replies)


def test_a_head_trained_on_retries_beats_the_built_in_ranker_in_an_experiment(paddock):
    download("sentence-transformers/all-MiniLM-L6-v2")
    chats = map(json.loads, public_file("persona_chats.jsonl").read_text().splitlines())
    turns = sorted({turn for chat in chats for turn in chat["turns"] if 30 <= len(turn) <= 90})
    # The experiment's replies and messages are ones that the head has never seen.
    before, after = turns[::2], turns[1::2]
    server = paddock.serve()
    key = server.post("/keys", {"owner": "shop", "role": "app"})["key"]
    app = openai.OpenAI(base_url=f"{server.url}/v1", api_key=key)

    def chat(model, user, messages):
        reply = app.chat.completions.create(model=model, user=user, messages=messages, store=True)
        return reply.choices[0].message.content

    with ScriptedModels() as models:
        models.scripts["talker"] = Pool(before).draw
        [plain] = models.deploy(server, "talker")
        openers = Random(1).sample([turn for turn in before if not is_liked(turn)], USERS * TURNS)
        for user in range(USERS):
            messages = []
            for _ in range(TURNS):
                messages.append({"role": "user", "content": openers.pop()})
                for _ in range(PATIENCE):
                    if is_liked(reply := chat(plain, f"user-{user}", messages)):
                        break
                messages.append({"role": "assistant", "content": reply})
        assert 200 < len(paddock.run("export", "pairs").stdout.splitlines()) < 500
        paddock.run("train", "reward", "-o", "taste")

        models.scripts["talker"] = Pool(after).draw
        arms = [
            paddock.json("resubmit", plain, "--best-of", 8, "--reward-model", ranker)
            for ranker in ("builtin", "./taste")
        ]
        arms = [card["submission_id"] for card in arms]
        server.post("/experiments", {"name": "taste", "arms": arms, "metric": "retry"})
        openers = [turn for turn in after if not is_liked(turn)]
        for number, opener in enumerate(Random(2).sample(openers, MAX_USERS_IN_EXPERIMENT)):
            user = f"newcomer-{number}"
            reply = chat("taste", user, [{"role": "user", "content": opener}])
            event = {"event_id": user, "user_id": user, "name": "retry"}
            server.post("/experiments/taste/events", event | {"value": not is_liked(reply)})
            if (result := server.get("/experiments/taste"))["verdict"] == "winner":
                break
    assert (result["verdict"], result["winner"]) == ("winner", "B"), result["summary"]
