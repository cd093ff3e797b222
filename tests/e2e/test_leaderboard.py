"""What a real server makes of votes: the leaderboard, retirement, the champion, and privacy."""

import csv
import io
import itertools
import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from tests.support.arena import HELLO, ScriptedModels, fight, fitted_board, vote
from tests.support.paddock import wait_until
from tests.support.releases import FOLDER, opened

EAGER = ("--fit-interval", "20ms")
VOTES = 45


@pytest.fixture(scope="module")
def models():
    with ScriptedModels() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def team(module_paddock, models):
    """Three people have voted on oak, elm and ash, which they like in that order."""
    # Left to itself, the anchor depends on which pair the first battle draws.
    server = module_paddock.serve("--eligible-output-tokens", 8, "--anchor", "elm_v1", *EAGER)
    models.deploy(server, "elm", "oak", "ash")
    too_long = models.submission("oak", max_output_tokens=9) | {"model_name": "=1+1"}
    server.accepted = server.post("/models/submit", too_long)
    server.settle("oak_v2")
    # The server draws the pairs, so those past their share are left without a vote.
    for voter in ("ada", "bo", "cy"):
        met = Counter()
        while met.total() < VOTES // 3:
            battle = server.post("/battles", HELLO | {"user_id": voter})
            pair = frozenset([battle["a"], battle["b"]])
            if met[pair] < VOTES // 9:
                vote(server, battle, ["oak", "elm"])
                met[pair] += 1
    fitted_board(server, VOTES)
    return server


def test_three_voters_get_a_usable_board_that_says_how_few_they_are(team, module_paddock):
    board = team.get("/leaderboard")
    assert list(board) == ["oak_v1", "elm_v1", "ash_v1", "oak_v2"]
    assert module_paddock.json("leaderboard") == board
    assert board["elm_v1"]["celo_rating"] == pytest.approx(1000)
    for rank, row in enumerate(list(board.values())[:3], start=1):
        assert row["rating_lo95"] < row["celo_rating"] < row["rating_hi95"]
        assert row["rank_best"] <= row["rank"] == rank <= row["rank_worst"]
        assert row["thumbs_up"] + row["thumbs_down"] == row["num_battles"] > 0
        assert row["provisional"]
        card = team.get(f"/models/{row['submission_id']}")
        assert all(card[name] == row[name] for name in row.keys() & card.keys() if "rating" in name)
        assert "celo_rating" not in card["not_measured"]

    shown = module_paddock.run("leaderboard")
    assert shown.stdout.splitlines()[1].split()[0] == "1"
    assert "rest on only 3 voters" in shown.stderr
    assert "ago" in shown.stderr
    assert "provisional, the anchor" in module_paddock.run("show", "elm").stdout
    history = team.get("/models/oak_v1/ratings")["history"]
    assert history[-1]["celo_rating"] == board["oak_v1"]["celo_rating"]


def test_an_ineligible_model_is_warned_at_submission_and_never_drawn(team, models):
    [warning] = team.accepted["warnings"]
    assert "max_output_tokens!=8" in warning
    card = team.get("/models/oak_v2")
    assert warning in card["warnings"]
    assert card["ineligible_reason"] == "max_output_tokens!=8"
    assert set(card["reliability"].values()) == {0}
    preview = team.post("/models/preview", models.submission("oak", max_output_tokens=9))
    assert warning in preview["warnings"]
    blend = team.post("/models/preview", {"submissions": ["elm_v1", "oak_v2"]})
    assert "in its member oak_v2" in blend["warnings"][-1]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--by-repo"], {"oak_v1", "elm_v1", "ash_v1"}),
        (["--search", "OAK"], {"oak_v1", "oak_v2"}),
        (["--search", "oak", "--eligible"], {"oak_v1"}),
        (["--search", "=1+1"], {"oak_v2"}),
        (["--min-battles", 1, "--limit", 2], {"oak_v1", "elm_v1"}),
        (["--status", "inactive", "--status", "failed"], set()),
        (["--type", "blend"], set()),
        (["--developer", "nobody"], set()),
    ],
)
def test_rows_can_be_filtered_and_grouped(team, module_paddock, flags, expected):
    assert module_paddock.json("leaderboard", *flags).keys() == expected


@pytest.mark.parametrize("query", ["limit=-1", "status=live", "format=xml", "board=robots"])
def test_a_faulty_filter_is_refused_by_name(team, query):
    response = team.http.get(f"/leaderboard?{query}")
    assert response.status_code == 400
    assert all(word in response.text for word in query.split("="))


def test_csv_suits_a_spreadsheet(team, module_paddock):
    served, printed = (
        list(csv.DictReader(io.StringIO(text, newline="")))
        for text in [
            team.http.get("/leaderboard?format=csv").text,
            module_paddock.run("leaderboard", "--csv").stdout,
        ]
    )
    assert served == printed
    assert [row["rank"] for row in served] == ["1", "2", "3", ""]
    assert served[-1]["display_name"] == "'=1+1"


def test_compare_and_the_matrix_agree_with_the_ratings(team, module_paddock):
    found = module_paddock.json("compare", "oak_v1", "ash")
    lead = found["a"]["celo_rating"] - found["b"]["celo_rating"]
    preference = found["preference"]
    assert preference["chance"] == pytest.approx(1 / (1 + 10 ** (-lead / 400)))
    assert preference["lo95"] < preference["chance"] < preference["hi95"]
    cells = team.get("/leaderboard/matrix")["cells"]
    assert cells[0][2] == found["head_to_head"]
    assert (cells[2][0]["losses"], cells[2][0]["wins"]) == (cells[0][2]["battles"], 0)
    assert sum(cell["wins"] for row in cells for cell in row if cell) == VOTES
    assert "oak_v1 is preferred to ash_v1" in module_paddock.run("compare", "oak_v1", "ash").stdout
    assert "oak_v2 has no ranked vote" in module_paddock.run("compare", "ash", "oak_v2").stdout


def test_the_leaderboard_needs_a_key_unless_it_is_public(team, module_paddock, models):
    key = team.post("/keys", {"owner": "dee", "role": "developer"})["key"]
    nobody = team.client(None)
    assert nobody.get("/leaderboard").status_code == 401
    assert nobody.get("/leaderboard", headers={"developer_key": key}).status_code == 200

    second = module_paddock.serve("--public-leaderboard", "yes", "--eligible-output-tokens", 8)
    public = second.client(None).get("/leaderboard")
    assert public.json() == team.get("/leaderboard")
    assert models.url not in public.text
    assert second.client(None).get("/models/oak_v1").status_code == 401
    second.stop()


def test_the_loser_is_retired_with_its_figures_and_the_winner_is_champion(paddock, models):
    flags = ("--keep-top", 2, *EAGER)
    server = paddock.serve("--auto-retire", "no", *flags)
    models.deploy(server, "elm", "oak", "ash")
    voters = itertools.count()

    def is_decided():
        for _ in range(10):
            fight(server, ["oak", "elm"], user_id=next(voters))
        actions = {r["submission_id"]: r["action"] for r in server.get("/retirement")["rulings"]}
        return (
            actions.get("ash_v1") == "retire"
            and server.get("/champion")["submission_id"] == "oak_v1"
        )

    wait_until(is_decided, "the votes to decide")
    assert "retire  outside the top 2" in paddock.run("retire", "--dry-run").stdout
    assert server.get("/models/")["ash_v1"] == "deployed"
    assert server.post("/models/champion/chat", HELLO)["model_output"] == "Reply of oak."
    assert paddock.json("champion", "pin", "elm")["pinned"]
    assert not paddock.json("champion", "unpin")["pinned"]
    wait_until(is_decided, "the evidence to move the champion back")
    server.stop()

    server = paddock.serve(*flags)
    wait_until(lambda: server.get("/models/")["ash_v1"] == "inactive", "the retirement")
    card = server.get("/models/ash_v1")
    reason = card["retirement"]["reason"]
    assert f"after {card['num_battles']} battles" in reason
    assert reason in card["logs"][-1]["entry"]
    assert "retired: outside the top 2" in paddock.run("show", "ash").stdout
    server.stop()

    server = paddock.serve("--teardown-grace", "1ms", *flags)
    wait_until(lambda: server.get("/models/")["ash_v1"] == "torndown", "the teardown")
    assert server.get("/leaderboard")["ash_v1"]["celo_rating"] == card["celo_rating"]


def test_voiding_a_voter_undoes_the_retirement_and_the_title_that_their_votes_gave(paddock, models):
    server = paddock.serve("--keep-top", 1, "--anchor", "oak_v1", "--vote-rate-limit", 0, *EAGER)
    models.deploy(server, "elm", "oak", "ash")

    def retired():
        return [id for id, status in server.get("/models/").items() if status == "inactive"]

    def is_decided():
        for _ in range(10):
            fight(server, ["oak", "elm"], user_id="troll")
        return retired() and server.get("/champion")["submission_id"]

    wait_until(is_decided, "the votes to decide")
    victim = retired()[0]
    paddock.run("voters", "void", "troll")
    wait_until(lambda: not retired(), "the retirement to be undone")
    wait_until(lambda: not server.get("/champion")["submission_id"], "the title to be taken")
    assert server.get(f"/models/{victim}")["retirement"] is None


def test_an_upgrade_counts_stored_votes_by_the_new_rules_at_once(tmp_path, receiver):
    with opened(FOLDER / "0.1.0.tar.xz", tmp_path, receiver.url) as release:
        release.sql("UPDATE submissions SET owner = 'developer' WHERE id = 'kind_v1'")
        release.sql("INSERT INTO voters VALUES ('theirs', 'developer', 0)")
        release.sql("UPDATE battles SET voter_id = 'theirs' WHERE 'kind_v1' IN (model_a, model_b)")
        release.sql("UPDATE battles SET ranking = 'names_its_model' WHERE ranking = 'ranked'")
        server = release.paddock.serve(*EAGER)
        wait_until(lambda: server.get("/models/kind_v1")["num_battles"] == 0, "a new fit")
        assert server.get("/models/rude_v1")["num_battles"] > 40
        assert server.get("/voters")["voters"][0]["developer"]


def stored_text(paddock):
    with closing(sqlite3.connect(paddock.home / "paddock.db")) as database:
        return json.dumps(list(database.iterdump()))


def test_a_voter_with_a_name_that_no_url_can_hold_is_voided_or_named_whole(paddock, models):
    server = paddock.serve(*EAGER)
    models.deploy(server, "oak", "elm")
    fight(server, ["oak"], user_id="..")
    assert paddock.json("voters", "void", "..")["voided"]
    assert "nobody called '.'" in paddock.refusal("voters", "void", ".")
    assert paddock.json("voters", "forget", "..")["was_known"]
    refusal = server.http.get("/voters?limit=1%002").text
    assert r"not '1\\02'" in refusal


def test_a_voter_can_be_voided_or_forgotten_and_conversations_expire(paddock, models):
    server = paddock.serve(*EAGER)
    models.deploy(server, "oak", "elm")
    user = "ada/ä@example.org"
    for who, said in [(user, "my secret"), (user, "my secret"), ("bo", "small talk")]:
        fight(server, ["oak"], user_id=who, messages=[{"role": "user", "content": said + "\0"}])
    before = fitted_board(server, 3)["rows"]

    paddock.run("voters", "void", user)
    assert fitted_board(server, 1)["fit"]["voters"] == 1
    paddock.run("voters", "restore", user)
    assert "nobody called" in paddock.refusal("voters", "void", "cy")

    assert all(words in stored_text(paddock) for words in ["my secret", "example.org"])
    assert paddock.json("voters", "forget", user)["conversations_deleted"] == 2
    assert not any(words in stored_text(paddock) for words in ["my secret", "example.org"])
    assert not paddock.json("voters", "forget", user)["was_known"]
    voters = paddock.json("voters")["voters"]
    assert [(voter["user_id"], voter["votes"]) for voter in voters] == [(None, 2), ("bo", 1)]
    assert fitted_board(server, 3)["rows"] == before
    assert "small talk" in stored_text(paddock)
    server.stop()

    server = paddock.serve("--conversation-retention", "1ms", *EAGER)
    wait_until(lambda: "small talk" not in stored_text(paddock), "the conversation to expire")
    assert fitted_board(server, 3)["rows"] == before


def test_a_mistyped_anchor_is_named_in_the_log_and_on_the_board(paddock, models):
    server = paddock.serve("--anchor", "oak_v!", *EAGER)
    assert "no effect until there is a submission with the id 'oak_v!'" in server.log()
    models.deploy(server, "elm", "oak")
    fight(server, ["oak"])
    fitted_board(server, 1)
    assert "'oak_v!'; did you mean 'oak_v1'?" in paddock.run("leaderboard").stderr
