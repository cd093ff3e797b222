"""What the committed ranker prefers, on its real backbone."""

import json

import pytest

from tests.support.head_data import rows_in
from tests.support.public_data import public_file
from tests.support.real_models import download

EARLIER = "The lamp must be lit before dusk, whatever the weather."
ASKED = "What happened on the night of the great storm?"
CHAT = [
    {"role": "system", "content": "Ivo keeps a lighthouse on a rock off the coast."},
    {"role": "user", "content": "Is it hard work?"},
    {"role": "assistant", "content": EARLIER},
    {"role": "user", "content": ASKED},
]
GOOD = "That night the waves broke over the gallery, and the storm put out my lamp twice."
WORSE = {
    "off the topic": "My cousin bakes sourdough bread on Sundays, and sells it at the market.",
    "bland": "I see.",
    "cut": {"text": GOOD + " Then a ship came round the", "finish_reason": "length"},
    "repeated": EARLIER,
    "parroted": ASKED,
    "looping": "The storm came and the storm came and the storm came and the storm came.",
    "speaking for the user": GOOD + "\nUser: How terrible!",
    "blank": " ",
}


@pytest.fixture(autouse=True)
def backbone():
    download("sentence-transformers/all-MiniLM-L6-v2")


def test_a_finished_answer_beats_each_kind_of_poor_reply(paddock):
    row = {"messages": CHAT, "candidates": [GOOD, *WORSE.values()]}
    [line] = rows_in(paddock.run("score", "-", stdin=json.dumps(row)).stdout)
    good, *others = line["scores"]
    assert [fault for fault, score in zip(WORSE, others, strict=True) if score >= good] == []


def test_it_agrees_with_people_whose_ratings_it_was_not_fitted_on(paddock):
    report = paddock.json("score", public_file("replies_oasst.jsonl"), "--measure")
    assert report["agreement"]["lo95"] > 0.5 and report["shorter"]["beaten"]
