import itertools

import pytest

import sepset as ss
from sepset.diagnosis import Interview, simulate
from tests.support.diagnosis import TREATMENT, quiz
from tests.support.networks import full_joint

QUESTIONS = ("Easy", "Medium", "Hard")
RIGHT = dict.fromkeys(QUESTIONS, "yes")


def test_each_answer_chooses_the_next_question_and_can_be_undone():
    start = Interview(quiz(), "Skill")
    right, wrong = start.answer("Medium", "yes"), start.answer("Medium", "no")
    assert (start.question, right.question, wrong.question) == ("Medium", "Hard", "Hard")
    assert right.conclusion == [("Skill", "yes", pytest.approx(0.772727, rel=1e-5))]
    back = right.skip().undo()
    assert (right.skip().question, back.question, back.steps) == ("Easy", "Hard", (("Medium", "yes"),))
    assert (back.undo().question, back.undo().case.findings) == ("Medium", ())


@pytest.mark.parametrize(
    ("options", "asked", "reason"),
    [
        ({}, ("Medium", "Hard", "Easy"), "exhausted"),
        ({"confidence": 0.9}, ("Medium", "Hard"), "confidence"),
        ({"confidence": 0.5}, (), "confidence"),
        ({"max_questions": 1}, ("Medium",), "questions"),
        ({"costs": {"Easy": 0.1, "Medium": 0.2, "Hard": 0.15}, "budget": 0.3}, ("Medium", "Easy"), "budget"),
        ({"costs": 50, "utilities": TREATMENT}, (), "useless"),
    ],
)
def test_it_stops_for_the_stated_reason(options, asked, reason):
    end = Interview(quiz(), "Skill", **options).run(RIGHT)
    assert (end.answered, end.stopped, end.question) == (asked, reason, None)


def test_a_question_with_no_answer_is_skipped_at_no_cost():
    end = Interview(quiz(), "Skill", costs=2).run(lambda variable: None if variable == "Medium" else "no")
    assert (end.steps[0], set(end.answered), end.spent) == (("Medium", None), {"Easy", "Hard"}, 4)


def test_an_uncertain_answer_is_not_asked_again_and_a_sure_one_replaces_a_belief():
    unsure = Interview(quiz(), "Skill").answer("Medium", ss.Likelihood({"yes": 2, "no": 1}))
    assert "Medium" not in [candidate.variable for candidate in unsure.ranking]
    believed = Interview(quiz().given({"Medium": ss.Belief({"yes": 0.6, "no": 0.4})}), "Skill")
    assert believed.answer("Medium", "yes").case["Skill"]["yes"] == pytest.approx(0.772727, rel=1e-5)


def test_a_corrected_answer_replaces_the_first_and_is_paid_for_once():
    corrected = Interview(quiz(), "Skill", costs=2).answer("Easy", "yes").answer("Easy", "no")
    assert (corrected.case.findings, corrected.spent) == ((("Easy", "no"),), 2)
    assert corrected.undo().case.findings == (("Easy", "yes"),)


def test_simulation_agrees_with_listing_every_case():
    network = quiz()
    interview, joint = Interview(network, "Skill", costs=1, utilities=TREATMENT, confidence=0.8), full_joint(network)
    expected = {name: dict.fromkeys(["accuracy", "questions", "utility"], 0.0) for name in ("adaptive", "fixed")}
    for cell in itertools.product((0, 1), repeat=4):
        truth = {name: ("yes", "no")[code] for name, code in zip(network.variables, cell, strict=True)}
        fixed = interview.answer("Easy", truth["Easy"]).answer("Hard", truth["Hard"])
        for name, end in (("adaptive", interview.run(truth)), ("fixed", fixed)):
            expected[name]["accuracy"] += joint[cell] * (end.conclusion[0].state == truth["Skill"])
            expected[name]["questions"] += joint[cell] * len(end.answered)
            expected[name]["utility"] += joint[cell] * (TREATMENT[end.ranking.action][truth["Skill"]] - end.spent)
    found = simulate(interview, ["Easy", "Hard"], samples=20_000)
    for name, means in expected.items():
        own = getattr(found, name)
        for measure, mean in means.items():
            assert getattr(own, measure) == pytest.approx(mean, abs=4 * own.standard_errors[measure] + 1e-9)
    assert found.fixed.cost == 2
    assert found.fixed.standard_errors["accuracy"] == pytest.approx((0.725 * 0.275 / 20_000) ** 0.5, rel=0.02)


def test_simulation_repeats_with_its_seed_and_counts_from_where_the_interview_stands():
    interview = Interview(quiz(), "Skill").answer("Medium", "yes")
    assert simulate(interview, seed=1) == simulate(interview, seed=1) != simulate(interview, seed=2)
    found = simulate(interview, QUESTIONS)
    assert (found.questionnaire, found.adaptive.questions) == (("Easy", "Hard"), 2)
    assert found.adaptive == found.fixed


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: Interview(quiz(), "Skill", confidence=95), "confidence must be a finite number from 0 to 1"),
        (lambda: Interview(quiz(), "Skill", budget=3), "A budget needs costs"),
        (lambda: Interview(quiz(), "Skill", costs=1, budget=-3), "budget must be"),
        (lambda: Interview(quiz(), "Skill", max_questions=1.5), "max_questions"),
        (lambda: Interview(quiz(), "Skill").undo(), "nothing to undo"),
        (lambda: Interview(quiz(), "Skill").run(RIGHT).skip(), "no question to skip"),
        (lambda: Interview(quiz(), "Skill").run(["yes"]), "as a mapping"),
        (lambda: Interview(quiz(), "Skill").answer("Easy", "right"), "no state 'right'"),
        (lambda: Interview(ss.examples.asia(), "smoke").answer("tub", "yes").answer("either", "no"), "impossible"),
        (lambda: simulate(Interview(quiz(), "Skill"), samples=0), "samples must be"),
        (lambda: simulate(quiz()), "needs an Interview"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(ss.SepsetError, match=message):
        act()
