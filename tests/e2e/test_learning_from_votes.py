"""The whole loop: a voter with a hidden taste, his votes, a head, and replies that he prefers."""

import pytest

from tests.support.arena import fitted_board
from tests.support.head_data import rows_in

SETTINGS = {"profile": "q8", "generation_params": {"best_of": 8, "max_output_tokens": 6}}
# Battles take no seed, so there are enough for each check to pass by over five standard errors.
BEFORE, AFTER = 1200, 300


def liking(reply):
    """The hidden taste, which no rule about length can match. Only the votes tell Paddock of it."""
    return sum((letter in "aeiou") - (letter in "hnrst") for letter in reply)


def vote_in_battles(server, numbers):
    for number in numbers:
        messages = [{"role": "user", "content": f"Tell me story number {number}."}]
        battle = server.post("/battles", {"messages": messages, "user_id": f"voter-{number}"})
        lead = liking(battle["a"]) - liking(battle["b"])
        winner = "a" if lead > 0 else "b" if lead < 0 else "tie"
        server.post(f"/battles/{battle['battle_id']}/vote", {"winner": winner})


def test_votes_train_a_reward_model_with_which_a_resubmission_beats_the_original(
    paddock, tiny_model
):
    server = paddock.serve()
    original = server.deploy(tiny_model, **SETTINGS)
    twin = server.deploy(tiny_model, **SETTINGS)
    # Or else the twin might become the champion, which cannot be deactivated.
    server.http.put("/champion/pin", json={"submission_id": original}).raise_for_status()
    vote_in_battles(server, range(BEFORE))

    votes = rows_in(paddock.run("export", "votes", "--json").stdout)
    pairs = rows_in(paddock.run("export", "pairs").stdout)
    assert len(votes) == BEFORE and len(pairs) == sum(vote["winner"] != "tie" for vote in votes)
    assert all(
        liking(p["chosen"][0]["content"]) > liking(p["rejected"][0]["content"]) for p in pairs
    )

    paddock.run("train", "reward", "-o", "taste", "--backbone", tiny_model, "--make-default")
    card = paddock.json("resubmit", original, "--reward-model", "default")
    assert card["reward_model"] == "taste"
    assert server.get(f"/models/{original}")["reward_model"] == "logprob"
    server.post(f"/models/{twin}/deactivate")
    vote_in_battles(server, range(BEFORE, BEFORE + AFTER))

    fitted_board(server, BEFORE + AFTER)
    board = server.get("/leaderboard")
    assert board[card["submission_id"]]["rating_lo95"] > board[original]["rating_hi95"]

    paddock.run("export", "-o", "votes.csv")
    rated = {row["model"]: row["rating"] for row in paddock.json("rate", "votes.csv")["models"]}
    lead = board[card["submission_id"]]["celo_rating"] - board[original]["celo_rating"]
    assert rated[card["submission_id"]] - rated[original] == pytest.approx(lead, rel=0.05)
