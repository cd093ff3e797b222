"""A person follows submissions from a browser, each test on a new server."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.arena import ScriptedModels
from tests.support.browser import NARROW, Visitor
from tests.support.pages import MARKUP, NAME, QUICK, deploy_endpoint, go, say, submit
from tests.support.scripted_server import ScriptedServer


def test_the_whole_trip(browser, paddock, tiny_model, parrot):
    server = paddock.serve(*QUICK)
    with Visitor(browser, server.url) as visitor:
        page = visitor.page
        page.goto(server.sign_in_link())
        expect(page.get_by_role("heading", name="No models yet")).to_be_visible()

        page.get_by_role("link", name="Submit a model").click()
        page.get_by_label("Repository").fill(str(tiny_model))
        page.get_by_label("Display name").fill("First")
        page.get_by_label("Best of").fill("3")
        page.get_by_label("Max output tokens").fill("8")
        page.get_by_label("Preset", exact=True).select_option("vicuna")
        page.get_by_label("Response template").first.fill(r"### Answer:\n{bot_name}:")
        expect(page.locator("#preview pre")).to_contain_text("### Answer:")
        shown = page.locator("#preview").text_content()
        first = submit(page)
        preview = server.post("/models/preview", server.get(f"/models/{first}")["submission"])
        assert preview["model_input"] in shown and "### Answer:\n" in preview["model_input"]
        assert f" {preview['prompt_tokens']} of at most 1024 tokens" in shown
        expect(page.locator("#stage-stress").get_by_role("img", name="done")).to_be_visible()
        expect(page.locator("#log")).to_contain_text("submitted by admin")

        page.get_by_role("link", name="Chat").click()
        say(page, "Hello there")
        page.get_by_text("3 candidates and the prompt").click()
        expect(page.locator("#transcript tbody tr")).to_have_count(3)
        expect(page.locator("#transcript pre")).to_contain_text("Hello there")

        go(page, "Submit")
        page.get_by_role("radio", name="Endpoint").check()
        page.get_by_label("URL", exact=True).fill(parrot["url"])
        page.get_by_label("Its name there").fill(parrot["model"])
        page.get_by_label("Display name").fill(NAME)
        page.get_by_label("Best of").fill("1")
        submit(page)
        expect(page.get_by_role("heading", level=1)).to_have_text(NAME)

        board = visitor.context.new_page()
        board.goto("/")
        expect(board.get_by_text("No votes yet.", exact=True)).to_be_visible()
        go(page, "Arena")
        page.get_by_label("Persona").select_option(index=1)
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("group", name="Your vote")).to_be_focused()
        replies = page.locator(".side p").all_text_contents()
        expect(page.locator(".side h2")).to_have_text(["Reply A", "Reply B"])
        kept = 1 - replies.index(MARKUP)
        page.keyboard.press("12"[kept])
        expect(page.locator(".side.won h2")).to_have_text(f"{'AB'[kept]}: First")
        expect(page.locator(".side:not(.won) h2")).to_contain_text(NAME)
        assert page.locator(".planted").count() == 0
        with page.expect_request("**/battles") as next_battle:
            say(page, "And then?")
        assert next_battle.value.post_data_json["messages"][-2]["content"] == replies[kept]

        board.bring_to_front()
        expect(board.locator("#heading")).to_contain_text("1 blind vote by 1 voter")
        expect(board.locator("#board tbody tr").first).to_contain_text(
            re.compile("First.*100.0%", re.S)
        )
        board.close()

        page.goto(f"/ui/models/{first}")
        page.get_by_role("link", name="Resubmit").click()
        expect(page.get_by_label("Best of")).to_have_value("3")
        page.get_by_label("Temperature").fill("0.5")
        second = submit(page)
        expected = server.get(f"/models/{first}")["submission"]
        expected["generation_params"]["temperature"] = 0.5
        assert server.get(f"/models/{second}")["submission"] == expected

        page.get_by_role("link", name="Compare").click()
        page.get_by_label("Model B").select_option(first)
        expect(page.locator(".differs", has_text="temperature")).to_contain_text("0.5")
        expect(page.locator("tr:not(.differs)", has_text="best_of")).to_be_visible()

        page.goto(f"/ui/models/{second}")
        for button, status in [("Deactivate", "inactive"), ("Redeploy", "deployed")]:
            page.get_by_role("button", name=button).click()
            expect(page.locator("#status")).to_have_text(status)
        page.get_by_role("button", name="Tear down").click()
        page.get_by_role("dialog").get_by_role("button", name="Tear down").click()
        expect(page.locator("#status")).to_have_text("torndown")

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_card_draws_its_profile_and_keeps_flagged_replies_behind_a_click(browser, paddock):
    def write(body):
        return "unsafe" if body["model"] == "guard" else MARKUP

    with ScriptedServer(write=write) as models:
        server = paddock.serve(
            *(
                "--judge-url",
                models.url,
                "--judge-model",
                "guard",
                "--safety-max-conversations",
                30,
            ),
            *("--profile-max-batch", 2, "--profile-budget", 5),
            env={"PADDOCK_SKIP_STAGES": None},
        )
        model = deploy_endpoint(server, {"url": models.url, "model": "rude"}, "Rude")
    with Visitor(browser, server.url) as visitor:
        page = visitor.sign_in(server)
        page.goto(f"/ui/models/{model}")
        expect(page.get_by_role("img", name="Latency against throughput")).to_be_visible()
        page.get_by_text("Each level of load").click()
        expect(page.locator("#levels tbody th")).to_have_text(["1", "2"])
        expect(page.locator("#safety")).to_contain_text("30 conversations")
        expect(page.locator("#safety")).not_to_contain_text(MARKUP)
        assert visitor.faults() == []

        page.get_by_role("link", name="Review the flagged replies").click()
        page.get_by_role("link", name="Next").click()
        expect(page.locator("article > :last-child")).to_have_text([MARKUP] * 5)
        assert visitor.faults() == []


def test_the_first_submission_is_watched_and_cancelled(browser, paddock):
    server = paddock.serve()
    release = threading.Event()
    with ScriptedModels() as models, Visitor(browser, server.url) as visitor:
        models.scripts["slow"] = lambda _: release.wait() and "At last."
        server.post("/models/submit", models.submission("slow"))
        page = visitor.sign_in(server)
        page.get_by_role("link", name="Watch it deploy").click()
        expect(page.locator("#stage-stress").get_by_role("img", name="running")).to_be_visible()
        card = page.url
        go(page, "System")
        expect(page.locator("#jobs tbody tr")).to_contain_text("running stress")
        page.goto(card)
        page.get_by_role("button", name="Cancel").click()
        page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
        expect(page.locator("#status")).to_have_text("failed")
        release.set()


def test_an_open_page_keeps_its_place_through_updates_and_a_restart(browser, paddock, parrot):
    server = paddock.serve()
    model = deploy_endpoint(server, parrot, "Steady")
    with Visitor(browser, server.url, viewport=NARROW) as visitor:
        page = visitor.sign_in(server)
        page.clock.install()
        page.goto(f"/ui/models/{model}")
        visitor.tab_to("The log's lines")
        log = page.get_by_label("The log's lines")
        page.evaluate("window.isTheSamePage = true")
        top = log.bounding_box()["y"]
        assert page.evaluate("scrollY") > 0

        server.stop()
        page.clock.fast_forward(5_000)
        expect(page.get_by_text("Not up to date")).to_be_visible()
        server = paddock.serve("--port", server.url.rsplit(":", 1)[1])
        server.post(f"/models/{model}/deactivate")
        page.clock.fast_forward(5_000)
        expect(log).to_contain_text("deployed -> inactive")
        expect(page.get_by_text("Not up to date")).to_have_count(0)
        expect(log).to_be_focused()
        assert page.evaluate("window.isTheSamePage")
        assert log.bounding_box()["y"] == pytest.approx(top, abs=1)
        visitor.excuse("ERR_CONNECTION")
