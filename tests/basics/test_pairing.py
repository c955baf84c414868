from bot.basics.pairing import one_to_one


def test_an_earlier_pair_takes_both_of_its_halves():
    assert list(one_to_one([("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")])) == [("a", "x"), ("b", "y")]


def test_a_name_may_be_given_up_and_taken_over():
    assert list(one_to_one([("a", "b"), ("b", "a")])) == [("a", "b"), ("b", "a")]
