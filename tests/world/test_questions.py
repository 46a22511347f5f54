import itertools
import random

import pytest

from chromagym import InputError
from chromagym.world.questions import EXAMPLES, FORMS, Question, read_question
from chromagym.world.things import CONTENTS, IDENTITIES, KINDS, PAINTS, SHAPES, Kind, content_of

SCENE = [Kind("blue", "circle"), Kind("red", identity="mug"), Kind("blue", "square"), Kind("green", "square")]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("is there a blue triangle?", "no"),
        ("where are the blue circles?", (0,)),
        ("which objects are blue?", (0, 2)),
        ("what colour is the mug?", "red"),
        ("how many squares are there?", 2),
        ("\ufeff  What\u2019s the COLOR of the cup ?\r\n", "red"),
        ('"Which objects in the scene are blue?"', (0, 2)),
        ("Are there any green things on the table", "yes"),
        ("is anything red?", "yes"),
        ("is the mug blue?", "no"),
        ("which squares are green?", (3,)),
        ("Could you find all the blue objects, please", (0, 2)),
        ("can you see a box?", "no"),
        ("how many boxes do you see?", 0),
        ("how many objects are there?", 4),
        ("what shape is the green object?", "square"),
        ("How many squares are in the picture?", 2),
        ("is there a picture in this picture?? Please!", "no"),
        ("how many objects are on my desk in total?", 4),
        ("where's the round blue one?", (0,)),
    ],
)
def test_questions_as_people_type_them(text, answer):
    assert read_question(text).true_answer(SCENE) == answer


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("is there a yellow circle?", "'yellow'"),
        ("which objects are not blue?", "'not'"),
        ("is there a red or blue circle?", "'or'"),
        ("are there 2 circles?", "'2'"),
        ("are all the circles blue?", "does not begin"),
        ("is the blue object red?", "one colour"),
        ("is the mug on the box?", "'on'"),
        ("what shape is the mug?", "none of the shapes"),
        ("what colour is the blue circle?", "its own answer"),
        ("Is there a red object? Is there a circle?", "one question"),
        ("show me a picture of the red objects", "what it is of"),
        ("how many?", "what it is about"),
        ("", "does not begin"),
        ("where is " + "the " * 10**6, "300 characters"),
        (7, "text"),
    ],
    ids=lambda given: str(given)[:30],
)
def test_what_is_not_understood_gets_its_cause_and_examples(text, cause):
    with pytest.raises(InputError, match=f"{cause}.*Examples.*blue triangle"):
        read_question(text)


def test_every_question_comes_back_from_its_words_and_its_code():
    for form, color, noun in itertools.product(FORMS, (None, *PAINTS), (None, *SHAPES, *IDENTITIES)):
        question = Question(form, color, noun)
        assert Question.from_code(question.code) == question
        if not (form == "color" and color) and not (form == "shape" and noun):
            assert read_question(str(question)) == question


def test_shuffled_words_are_read_or_refused():
    rng, words = (
        random.Random(0),
        [*" ".join(EXAMPLES).split(), "\0", "é", "(", "\\", "'s", "\ud800", "-", "all"],
    )
    read = 0
    for _ in range(5000):
        text = " ".join(
            [*rng.choice(EXAMPLES).split()[: rng.randrange(5)], *rng.choices(words, k=rng.randrange(4))]
        )
        try:
            question = read_question(text)
        except InputError:
            continue
        read += 1
        assert question.color == next((paint for paint in PAINTS if paint in text), None)
        assert read_question(str(question)) == question
    assert read > 200


def test_any_objects_make_one_of_the_states():
    pairs = {content_of(pair) for count in range(3) for pair in itertools.product(KINDS, repeat=count)}
    assert pairs == set(CONTENTS)
