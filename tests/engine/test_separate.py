from random import Random

from opdiff.engine.causes.separate import separating


def conditions(fails):
    rng = Random(0)
    cases = [
        {"mode": rng.choice("abcd"), "noise": rng.choice("xyz")}
        | ({"long": "true"} if rng.random() < 0.4 else {})
        for _ in range(300)
    ]
    verdicts = [fails(case, rng) for case in cases]
    failed, passed = ([c for c, v in zip(cases, verdicts, strict=True) if v == w] for w in (1, 0))
    return separating(failed[0], failed, passed)


def test_the_conditions_that_matter_are_found_and_no_others():
    found = conditions(lambda case, rng: case["mode"] in "bc" and "long" in case)
    assert found == {"mode": ("b", "c"), "long": ("true",)}


def test_a_fault_that_shows_only_sometimes_keeps_its_condition():
    assert conditions(lambda case, rng: "long" not in case and rng.random() < 0.4) == {
        "long": ("false",)
    }


def test_chance_gives_no_condition():
    assert conditions(lambda case, rng: rng.random() < 0.3) == {}
