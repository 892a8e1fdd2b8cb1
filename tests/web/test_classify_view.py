import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import stats

from tests.web.driving import charts, control, copied_command, data_box, error_beside, run, title

PETS = """weight,coat,pet
3,short,<i>cat</i>
4,short,<i>cat</i>
5,long,<i>cat</i>
6,long,dog
9,long,dog
12,long,dog
7,long,
"""


def field(page, name):
    return page.get_by_role("region", name="A new point").get_by_label(name, exact=True)


def open_classify(page):
    page.goto("/#classify")
    expect(charts(page)).to_have_count(4)


def test_the_example_classifies_a_point_that_a_click_moves(page):
    open_classify(page)
    expect(page.get_by_text("Most likely")).to_contain_text("versicolor")
    field(page, "petal width").fill("")
    page.get_by_role("img", name="petal length").click(position={"x": 75, "y": 60})
    expect(page.get_by_text("Most likely")).to_contain_text("setosa")

    field(page, "petal length").fill("400")
    expect(page.get_by_text("This point is unlike every class")).to_be_visible()
    field(page, "petal length").fill("4,9")
    expect(error_beside(field(page, "petal length"))).to_be_visible()
    expect(page.get_by_text("Most likely")).to_be_hidden()


def test_numbers_and_labels_give_the_probability_of_bayes_rule(page, tmp_path):
    open_classify(page)
    data_box(page).fill(PETS)
    expect(title(page)).to_contain_text("2 classes, 2 features")
    expect(page.get_by_text("1 row had no label")).to_be_visible()
    field(page, "weight").fill("5.5")
    field(page, "coat").select_option("short")

    joint = stats.norm.pdf(5.5, [4, 9], np.sqrt([2 / 3, 6])) * [3 / 5, 1 / 5]
    cat = joint[0] / joint.sum()
    expect(page.locator(".share").first).to_have_text(f"<i>cat</i>{cat:.1%}")
    expect(charts(page)).to_have_count(2)
    assert run(copied_command(page), tmp_path)["probabilities"]["<i>cat</i>"] == [
        pytest.approx(cat)
    ]
    trained = run(copied_command(page, "Copy training as curl"), tmp_path)
    assert list(trained["classifier"]["classes"]) == ["<i>cat</i>", "dog"]


def test_a_family_that_cannot_produce_a_feature_is_refused_beside_it(page):
    open_classify(page)
    family = control(page, "Family of sepal width")
    family.select_option("poisson")
    expect(error_beside(family)).to_contain_text("sepal width")
