"""`paddock preview`, which shows and lints a prompt without weights."""

CARD = """submission_id: org-name_v1
win_ratio: 0.5
formatter: {'memory_template': '<|system|>\\n', 'response_template': '{bot_name}:'}
Resubmit model
"""


def test_a_piped_card_is_previewed_and_linted(paddock, tiny_model):
    shown = paddock.run("preview", tiny_model, "--file", "-", stdin=CARD)
    assert shown.stdout.startswith("<|system|>\nMira speaks")
    assert "never sees the persona" in shown.stderr
    assert "no token for <|system|>" in shown.stderr


def test_templates_are_previewed_without_a_model_but_not_counted(paddock):
    shown = paddock.json("preview", "--file", "-", stdin=CARD)
    assert shown["model_input"].endswith("Sam: May I come up?\nMira:")
    assert (shown["prompt_tokens"], len(shown["warnings"])) == (None, 1)
    assert "name a MODEL" in paddock.refusal("preview")
