"""What a live figure keeps, and what it draws ahead."""

from coursekit.widgets.controls import Slider
from coursekit.widgets.explorer import MAX_STAGES, Explorer


def counting():
    staged = []

    def stage(figure, top):
        staged.append(top)
        figure.subplots().set(ylim=(0, top), xticks=[], yticks=[])

    def draw(ax, top):
        ax.axhline(1)
        return f"{1 / (top - 4):.2f}"

    return Explorer(stage, draw, {"top": Slider("Top", 1, 50, 1, 2)}, "", (1, 1)), staged


def prepare(explorer):
    explorer.canvas._handle_custom_msg({"prepare": "top"}, [])


def test_a_pause_draws_the_neighbours_unseen_and_a_move_then_needs_no_new_stage():
    explorer, staged = counting()
    frame, figure = explorer.canvas.frame, explorer.figure
    prepare(explorer)
    assert staged == [2, 3, 1]
    assert explorer.canvas.frame is frame and explorer.figure is figure
    assert explorer.set(top=3).image == counting()[0].set(top=3).image
    prepare(explorer)  # the neighbour 4 cannot be drawn, which must not show yet
    assert staged == [2, 3, 1, 4] and explorer.canvas.frame["text"] == "-1.00"


def test_the_oldest_stage_is_dropped():
    explorer, staged = counting()
    for top in [*range(5, 5 + MAX_STAGES), 5, 2]:
        explorer.set(top=top)
    assert staged == [2, *range(5, 5 + MAX_STAGES), 2]
