"""The settings that each "Predict" question or its answer names.

An entry has words of the lecture, the setting that they mean (other controls stand where they
start), and words of the caption there.
"""

HALVED = "halved while ℓ would fall"
NAMED = {
    "drag_a_line": [("About 25", {"first": (6.43, 2.1), "second": (6.03, 3.7)}, "25 errors")],
    "turn_the_direction": [
        ("At 0° the score", {"angle": 0}, "J = 2.25"),
        ("at −39° the quotient is 6.25", {"angle": -39, "solution": "shown"}, "J = 6.25"),
        ("At correlation 0 it cannot", {"correlation": 0, "solution": "shown"}, "2.25, at 0°"),
        ("At −0.8 the best angle is +39°", {"correlation": -0.8, "angle": 39}, "J = 6.25"),
        ("11.84 at 0.9", {"correlation": 0.9, "angle": -42}, "J = 11.84"),
        ("of either sign", {"correlation": -0.9, "angle": 42}, "J = 11.84"),
    ],
    "error_estimates": [
        ("noise features from 0 to 30", {"noise": 30}, "true 0.3"),
        ("with 200 observations", {"noise": 30, "rows": 200}, "apparent 0.1"),
    ],
    "logistic_curve": [
        ("set the slope to 0.7", {"slope": 0.7}, "by 2.01"),
        ("0.500, 0.668 and 0.802", {"slope": 0.7, "intercept": 0}, "0.500, 0.668, 0.802"),
        ("0.047, 0.091 and 0.168", {"slope": 0.7, "intercept": -3}, "0.047, 0.091, 0.168"),
        ("all three curves are horizontal", {"slope": 0}, "by 1.00"),
    ],
    "newton_steps": [
        ("converges in about six steps", {"start": (0, 0), "steps": 6}, "(0.082, 3.378)"),
        ("From $(0, 8)$ it **diverges**", {"start": (0, 8)}, "so we stop"),
        ("from these starts too", {"start": (0, 8), "length": HALVED}, "(0.082, 3.378)"),
        ("from these starts too", {"start": (0, 0), "length": HALVED}, "(0.082, 3.378)"),
    ],
    "drag_to_separation": [
        ("2.02 with the point at 5.5", {"point": (5.5, 0)}, "slope is 2.02"),
        ("4.35 at 5.05", {"point": (5.05, 0)}, "slope is 4.35"),
        ("exactly at 5", {"point": (5, 0)}, "Quasi-complete"),
        ("to the left of 5", {"point": (4.95, 0)}, "Complete"),
    ],
    "profile_and_wald": [
        ("true slope is 0", {"n": 50, "slope": 0}, "95% intervals"),
        ("when it is 3", {"n": 50, "slope": 3}, "95% intervals"),
        ("As $n$ grows", {"n": 1000, "slope": 3}, "95% intervals"),
        ("slope 5 and sample number 2", {"n": 20, "slope": 5, "sample": 2}, "is separated"),
    ],
    "gaussian_boundaries": [
        ("increase the prior of class 1", {"prior": 0.8}, "80 of class 1"),
        ("the cost of a false negative", {"cost": 5}, "Expected cost"),
        ("set the SD in class 1 to 1.6", {"spread": 1.6}, "True error"),
        # This handle first: where the two meet, it is the one on top.
        ("one mean onto the other", {"spread": 1.6, "mean1": (-1, -0.5)}, "classifier 0.33"),
        ("Bayes error is 0.33", {"spread": 1.6, "mean0": (1, 0.5)}, "classifier 0.33"),
    ],
    "move_the_cutoff": [
        ("lower the prevalence to 0.05", {"prevalence": 0.05}, "14% are A3"),
        ("Then lower the cut-off", {"prevalence": 0.05, "cutoff": 0.3}, "are A3"),
    ],
    "choose_a_panel": [
        ("lower the budget from 800", {"size": 3}, "AUC 0.815"),
        ("Just below 430 euros", {"size": 3, "budget": 430}, "AUC 0.768"),
        ("At 420 it is 0.683", {"size": 3, "budget": 420}, "AUC 0.683"),
    ],
    "move_a_patient": [
        ("P03 near 3.5, and move P07 from about 5.2", {"patient": (3.5, 5.2)}, "B2 wins"),
        ("to about 5.6", {"patient": (3.5, 5.6)}, "B1 wins"),
        ("P03 = 4.35 and P07 = 6.6", {"patient": (4.35, 6.6)}, "A3 and B1 tie"),
        ("With three models for each pair", {"top": 3}, " tie;"),
    ],
    "power_curve": [
        ("At a prevalence of 0.1, about 550", {"prevalence": 0.1}, "ratio 5"),
        ("At the level 0.01, about 300", {"level": 0.01}, "Hsieh 2"),
        ("Hsieh's formula gives 17", {"odds_ratio": 4}, "Hsieh 17"),
    ],
    "add_patients": [
        ("fall at every step", {"m": 10}, "From 8 to 10"),
        ("labels are shuffled", {"m": 200, "labels": "shuffled"}, "From 198 to 200"),
    ],
    "set_thresholds": [
        ("to 0.04", {"epsilon": 0.04}, "≤ 0.04"),
        ("from 0.95 to 0.98", {"threshold": 0.98}, "≥ 0.98"),
        ("0.99 is not reached", {"threshold": 0.99}, "≥ 0.99: not reached"),
        ("lower it to 0.8", {"threshold": 0.8}, "Shuffled labels: not reached"),
    ],
    "divide_the_budget": [
        ("With 1,060,000 euros", {"thousands": 1060, "m": 6}, "Your choice: 6 proteins in 654"),
        ("costs 3,000 euros", {"recruiting": 3000, "m": 4}, "Your choice: 4 proteins in 132"),
    ],
    "confounder_strength": [
        ("imbalance −0.5 it is 0.36", {"effect": 4, "imbalance": -0.5}, "crude 0.36"),
        ("With coefficient 4 it is 1.60", {"effect": 4, "imbalance": 0}, "crude 1.60"),
        ("the coefficient of $z$ is 0", {"effect": 0, "imbalance": 0}, "crude 3.00"),
    ],
    "drag_for_influence": [
        ("the far right", {"observation": (8, 1)}, "distance 0.000"),
        ("the far left", {"observation": (-8, 1)}, "x = −8.0"),
    ],
    "choose_the_penalty": [
        ("$\\lambda = 10$ for ridge", {"method": "ridge", "penalty": 10}, "20 of 20"),
        ("$\\lambda = 5$ for the lasso", {"method": "lasso", "penalty": 5}, "8 of 20"),
        ("lowest at $\\lambda = 20$", {"method": "lasso", "penalty": 20}, "slope 3."),
        ("From $\\lambda = 50$", {"method": "lasso", "penalty": 50}, "0 of 20"),
    ],
    "decision_curve": [
        ("at the threshold 0.1", {"shift": -2, "threshold": 0.1}, "as much as 9 false"),
        ("at the threshold 0.8", {"shift": 3, "threshold": 0.8}, "model -0."),
    ],
}
