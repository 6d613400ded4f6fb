import math

import pytest

from secateur.calculators.oracle import hoeffding_oracle
from secateur.errors import InputError

RISKS = [0.23, 0.21, 0.19]


@pytest.mark.parametrize("allowances", [[math.log(40), 4.2, math.log(100)], ["ln 40", "4.2", "ln(100)"]])
def test_known_values(allowances):
    result = hoeffding_oracle(RISKS, n=1000, allowances=allowances)
    assert result.selected == 2
    assert result.bounds == pytest.approx([0.351472, 0.339615, 0.325723], abs=5e-7)
    assert result.confidence == pytest.approx(0.998100, abs=5e-7)
    epsilon = math.sqrt(math.log(100) / 1000)
    assert (result.risk_bound, result.regret_bound) == pytest.approx((0.19 + epsilon, 2 * epsilon))


def test_a_confidence_is_shared_equally_and_epsilon_scales_with_the_loss():
    result = hoeffding_oracle([3] * 20, n=1000, bound=10)
    assert result.epsilons == pytest.approx([0.57813] * 20, abs=5e-6)
    assert result.selected == 19
    assert "at least 0.95." in str(result)


def test_only_unequal_allowances_alter_the_choice():
    assert hoeffding_oracle(RISKS, n=1000, allowances=30).selected == 2
    assert hoeffding_oracle(RISKS, n=1000, allowances=[4, 4, 30]).selected == 1


def test_a_vacuous_confidence_prints_no_guarantee():
    result = hoeffding_oracle(RISKS, n=1000, allowances=0.5)
    assert (result.confidence, result.risk_bound, result.regret_bound) == (0, None, None)
    assert "vacuous" in str(result)
    assert "at most" not in str(result)


def test_certainty_is_never_printed():
    assert "at least 0.999999." in str(hoeffding_oracle(RISKS, n=1000, allowances=50))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"risks": [0.2, 23]}, "Risk 2 is 23, outside"),
        ({"risks": [-0.1]}, "outside"),
        ({"risks": []}, "no risks"),
        ({"n": 0}, "at least 1"),
        ({"bound": math.inf}, "finite"),
        ({"bound": 0}, "positive"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"allowances": [4, 4]}, "2 allowances for 3"),
        ({"allowances": "ln 0"}, "not positive"),
        ({"allowances": 4, "confidence": 0.9}, "not both"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(InputError, match=message):
        hoeffding_oracle(**{"risks": RISKS, "n": 1000} | given)
