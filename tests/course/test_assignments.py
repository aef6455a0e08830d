"""The five assignments: every student's variant is fair, and only right work earns points."""

import contextlib
import inspect
import io
import itertools
import json
import re
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.optimize import brentq, root
from scipy.special import expit, ndtr
from scipy.stats import binom, chi2, mannwhitneyu, norm
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import coursekit as ck
from coursekit.checks.comparison import Tolerance, matches
from coursekit.grading.masters.master import read_master
from coursekit.grading.masters.names import names_of
from coursekit.grading.sandbox import confinement
from coursekit.grading.sandbox.autograder import Autograder
from coursekit.grading.sandbox.limits import Limits
from coursekit.grading.sandbox.results import NO_ANSWER

ROOT = Path(__file__).parents[2]
PATHS = sorted(ROOT.glob("solutions/assignment_*.ipynb"))
MASTERS = {int(path.stem.split("_")[1]): read_master(path) for path in PATHS}
IDS = [f"s{number:04}" for number in range(200)]
each_assignment = pytest.mark.parametrize("number", [1, 2, 3, 4, 5])


def parts(number):
    """The code cells before the student's data are drawn, and those from there on."""
    cells = [cell for cell in MASTERS[number].cells if cell.kind == "code"]
    start = [cell.grade_id for cell in cells].index("data")
    return cells[:start], cells[start:]


@dataclass
class Comparison:
    """One call of `ck.expect` in a check that carries points."""

    check: str
    got: object
    right: object
    mistakes: dict
    tolerance: Tolerance

    def accepts(self, value):
        return matches(value, self.right, self.tolerance)


@cache
def compiled(source):
    return compile(source, "<master>", "exec")


def run(cells, names):
    """Run cells in one namespace, as nbgrader does. A check that fails raises its error."""
    comparisons, expect = [], ck.expect

    def recording(got, right, mistakes=None, **tolerance):
        expect(got, right, mistakes, **tolerance)
        if cell.points:
            known = mistakes() if callable(mistakes) else mistakes or {}
            found = Comparison(cell.grade_id, got, right, known, Tolerance(**tolerance))
            comparisons.append(found)

    with mock.patch.object(ck, "expect", recording), contextlib.redirect_stdout(io.StringIO()):
        for cell in cells:
            exec(compiled(cell.source), names)
            for name in [name for name in names if name[0] == "_" and name[:2] != "__"]:
                del names[name]  # so that no check can lean on an earlier one
    return comparisons


@cache
def functions(number):
    names = {}
    return names, run(parts(number)[0], names)


def variant(number, **settings):
    names = functions(number)[0] | settings
    return names, run(parts(number)[1], names)


@cache
def variants(number):
    return [variant(number, STUDENT_ID=student) for student in IDS]


@pytest.fixture(scope="module")
def grade():
    """Grades the student copy of an assignment, with some of its answer cells filled in."""
    limits = Limits(confined=confinement.why_unavailable() is None)
    with contextlib.ExitStack() as stack:
        autograder = cache(
            lambda n: stack.enter_context(contextlib.closing(Autograder(MASTERS[n], limits)))
        )

        def graded(number, answers):
            book = json.loads((ROOT / "exercises" / MASTERS[number].path.name).read_bytes())
            for cell in book["cells"]:
                name = cell["metadata"].get("nbgrader", {}).get("grade_id")
                cell["source"] = answers.get(name, cell["source"])
            result = autograder(number).grade(json.dumps(book).encode())
            assert not result.status
            return result

        yield graded


def score(result):
    return sum(mark.points for mark in result.marks.values())


def function_names(number):
    return [c.task for c in parts(number)[0] if c.grade_id.endswith("--example")]


@each_assignment
def test_the_points_are_those_that_the_text_announces(number):
    master, (before, after) = MASTERS[number], parts(number)
    assert master.max_score == 100
    assert [sum(cell.points for cell in part) for part in (before, after)] == [45, 35]
    announced, found = [], []
    for cell in master.cells:
        if cell.source.startswith(("### Task", "### Question")):
            announced.append(int(cell.source.split(" points)")[0].rpartition("(")[2]))
            found.append(0)
        if cell.points:
            found[-1] += cell.points
    assert found == announced


@each_assignment
def test_a_copy_handed_out_alone_links_to_no_other_file(number):
    copy = (ROOT / "exercises" / MASTERS[number].path.name).read_text(encoding="utf-8")
    assert not re.findall(r"\]\([^)]*\.(?:ipynb|md)", copy)


@each_assignment
def test_feedback_names_a_written_answer_as_its_heading_does(number):
    for question, answer in itertools.pairwise(MASTERS[number].cells):
        if answer.is_manual:
            assert question.source.startswith(f"### Question {answer.grade_id[-1]}.")
            assert answer.grade_id[:-1] == "question_"


@each_assignment
def test_checks_read_only_given_names_and_answers_and_bind_only_their_own(number):
    cells = [cell for cell in MASTERS[number].cells if cell.kind == "code"]
    released = set().union(*(names_of(c.released).bound for c in cells if not c.is_test))
    working = set().union(*(names_of(c.source).bound for c in cells if c.is_answer)) - released
    for cell in (cell for cell in cells if cell.is_test):
        names = names_of(cell.source)
        assert all(name.startswith("_") for name in names.bound | names.changed), cell
        assert not names.read & working, cell
    # A stub is made for each name that a check reads, so these are all the student's names.
    asked = "".join(cell.source for cell in MASTERS[number].cells if cell.kind == "markdown")
    for name in set(MASTERS[number].answer_names) - {"STUDENT_ID", *function_names(number)}:
        assert f"`{name}`" in asked


@each_assignment
def test_the_solution_passes_every_check_for_every_id(number):
    checks = {cell.grade_id for cell in parts(number)[1] if cell.points}
    for _, comparisons in variants(number):
        assert {comparison.check for comparison in comparisons} == checks


@each_assignment
def test_each_recognised_mistake_is_wrong_for_every_id(number):
    for _, comparisons in [functions(number), *variants(number)]:
        for each in comparisons:
            accepted = [text for text, wrong in each.mistakes.items() if each.accepts(wrong)]
            assert not accepted, each.check


@each_assignment
def test_another_students_answers_pass_no_check(number):
    found = [comparisons for _, comparisons in variants(number)]
    for i, step in itertools.product(range(len(IDS)), range(1, 11)):
        pairs = zip(found[i], found[i - step], strict=True)
        failed = {mine.check for mine, theirs in pairs if not mine.accepts(theirs.got)}
        assert failed == {mine.check for mine in found[i]}, (IDS[i], IDS[i - step])


def typed_in(number, names, digits):
    """Answer cells that hold the values of a variant, rounded to some significant digits."""

    def rounded(value):
        return value if isinstance(value, str) else float(f"{value:.{digits}g}")

    return {
        cell.grade_id: "\n".join(
            f"{name} = {[rounded(value) for value in names[name]]}"
            for name in names_of(cell.released).bound
        )
        for cell in parts(number)[1]
        if cell.is_answer
    }


@each_assignment
def test_typed_numbers_earn_points_only_for_their_own_id_and_term(number, grade):
    answers = typed_in(number, variant(number, STUDENT_ID="ab12")[0], digits=5)
    assert score(grade(number, answers | {"student-id": 'STUDENT_ID = " AB12"'})) == 35
    assert score(grade(number, answers | {"student-id": 'STUDENT_ID = "ab13"'})) == 0
    earlier = typed_in(number, variant(number, STUDENT_ID="ab12", TERM="last year")[0], digits=5)
    assert score(grade(number, earlier | {"student-id": 'STUDENT_ID = "ab12"'})) == 0


@each_assignment
def test_an_untouched_copy_earns_nothing(number, grade):
    assert score(grade(number, {})) == 0
    result = grade(number, {"student-id": 'STUDENT_ID = "ab12"'})
    assert {(mark.points, mark.reason) for mark in result.marks.values()} == {(0, NO_ANSWER)}


@each_assignment
def test_no_constant_passes_a_check_of_a_function(number):
    for check, calls in itertools.groupby(functions(number)[1], lambda each: each.check):
        first, *others = calls
        assert not all(other.accepts(first.got) for other in others), check


@each_assignment
def test_a_function_that_calls_the_library_earns_nothing(number, grade):
    answers = {
        cell.grade_id: cell.source.replace("### BEGIN SOLUTION", "ck.auc([0, 1], [0, 1])")
        for cell in parts(number)[0]
        if cell.is_answer and cell.grade_id != "student-id"
    }
    marks = grade(number, answers).marks
    found = {marks[cell.grade_id][:2] for cell in parts(number)[0] if cell.points}
    assert found == {(0, "This task is to be done without coursekit.")}


@pytest.mark.parametrize(
    ("number", "check", "written", "slip", "message"),
    [
        (2, "pain_test", "chdtrc(2, G)", "chdtrc(3, G)", "freedom are too many"),
        (3, "search", "search.best", '["P03", "P14"]', "Another pair"),
        (3, "search", 'search.table["auc"].iloc[0]', "0.5", "Only the cross-validated AUC"),
        (3, "search", "winner.log_odds(test_rows)", "winner.predict(test_rows)", "Only the test"),
        (4, "audit", "[80]", "[81]", "Only the second number"),
        (5, "optimism", "apparent - np.mean", "apparent + np.mean", "was subtracted"),
    ],
)
def test_a_slip_in_an_analysis_is_named(number, check, written, slip, message, grade):
    answers = {cell.grade_id: cell.source for cell in MASTERS[number].cells if cell.is_answer}
    answers[f"{check}-answer"] = answers[f"{check}-answer"].replace(written, slip)
    mark = grade(number, answers).marks[f"{check}--value"]
    assert mark.points == 0 and message in mark.reason


# Whether each variant is well posed.


def test_no_mass_is_near_the_boundary():
    for names, _ in variants(1):
        X, y = names["X_study"], names["y_study"]
        later = names["X_later"] @ names["w"] - names["cutoff"]
        assert np.abs([*names["scores"], *later, *X @ names["w"] - names["cutoff"]]).min() > 0.005
        assert np.bincount(y).min() >= 30 and len(y) + len(later) == 569
        assert min(names["in_clinic"]) > 0.001


def test_every_sample_of_patients_has_a_steady_fit():
    for names, _ in variants(2):
        model, patients = names["model"], names["patients"]
        assert np.abs(model.coef[1:]).max() < 4 and model.std_err[1:].max() < 1
        assert patients.groupby(["cp", "disease"]).size().ge(3).sum() == 8
        assert names["G"] > 1e-4
        assert 0.01 < names["clinic_risk"][1] < names["clinic_risk"][2] < 0.999


def test_every_cardiac_study_has_steady_fits():
    for names, _ in variants(3):
        assert names["search"].n_separated == 0
        assert np.abs(names["large"].log_odds()).max() < 15
        assert 0.3 < names["large_calibration"][1] < 2
        assert 0.01 < names["fpr"] < names["tpr"] < 0.999
        assert names["r"][~np.eye(4, dtype=bool)].min() > 1e-6


def test_either_of_two_tied_pairs_is_a_winner():
    data, *cells = parts(3)[1]
    names = functions(3)[0] | {"STUDENT_ID": "ab12"}
    run([data], names)
    solution, check = (c for c in cells if c.grade_id in ("search-answer", "search--value"))
    names["outcome"] = names["test_rows"]["y"]
    run([solution], names)
    # A protein that is nearly a copy of one of the winner's gives a second pair the same AUC.
    kept, copied = names["winning_pair"]
    spare = next(name for name in names["PROTEINS"] if name not in (kept, copied))
    for rows in names["train_rows"], names["test_rows"]:
        rows[spare] = rows[copied] + 1e-9 * np.cos(np.arange(len(rows)))
    for partner in copied, spare:
        assert len(run([check], names | {"winning_pair": [partner, kept]})) == 2
    with pytest.raises(AssertionError):
        run([check], names | {"winning_pair": [copied, spare]})


def test_every_pilot_gives_finite_sizes():
    for names, _ in variants(4):
        assert names["G"] > 7 and names["G_all"] > 20
        assert 0.05 < names["r2"] < 0.8 * names["r2_max"]
        sizes = [names["by_likelihood_ratio"][2], names["by_hsieh"][2], *names["by_riley"][1:]]
        assert min(sizes) > 30 and max(sizes) < 3000
        assert names["sceptic"][2] > 1
        assert np.abs(names["slopes"] * np.sqrt(np.diag(names["cov"]))).max() < 4


def test_every_model_of_the_patients_is_steady_and_one_patient_is_the_most_influential():
    for names, _ in variants(5):
        runner_up, largest = np.sort(names["cook"])[-2:]
        assert largest > 1.0002 * runner_up
        assert np.abs(names["X"] @ names["additive"]).max() < 10
        assert names["G"] > 0.01 and 1 < names["age_curve"][2] < 30
        assert names["cross_validated"][0] < names["cross_validated"][1] < np.log(2)
        assert np.abs(names["differences"]).max() < 0.1


@pytest.mark.parametrize("student", range(3))
def test_statsmodels_and_scikit_learn_pass_the_checks_of_the_model_building(student):
    names = variants(5)[student][0]
    patients, additive = names["patients"], "age + male + thalach + oldpeak + chol"
    X, y = patients[names["FEATURES"]].astype(float), patients["disease"]

    def glm(terms, rows=patients):
        return smf.glm(f"disease ~ {terms}", rows, family=sm.families.Binomial()).fit()

    def ratio(fit, name, *values):
        pair = patients.iloc[[0, 0]].assign(age=48).assign(**{name: values})
        first, second = fit.predict(pair, which="linear")
        return np.exp(first - second)

    def held_out(penalty):
        ridge = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10)
        steps = make_pipeline(SimpleImputer(), StandardScaler(), ridge)
        incomplete, folds = X.assign(chol=X["chol"].mask(names["missing"])), names["fold"]
        return cross_val_predict(
            steps, incomplete, y, cv=PredefinedSplit(folds), method="predict_proba"
        )[:, 1]

    model = glm(additive)
    fits = glm("thalach"), model, glm(additive + " + age:thalach")
    curve = glm(
        "male + cr(age, knots=[50, 58], lower_bound=35, upper_bound=70, constraints='center')"
    )
    G, influence = glm("male + age").deviance - curve.deviance, model.get_influence()
    cook, leverage = influence.cooks_distance[0], influence.hat_matrix_diag
    refit = glm(additive, patients.drop(index=cook.argmax()))
    light, heavy = held_out(3), held_out(100)
    apparent, optimism = brier_score_loss(y, model.fittedvalues), []
    for rows in names["resamples"]:
        risk = (
            sm.Logit(y.to_numpy()[rows], model.model.exog[rows])
            .fit(disp=False)
            .predict(model.model.exog)
        )
        optimism.append(brier_score_loss(y, risk) - brier_score_loss(y[rows], risk[rows]))
    answers = {
        "rate_ratios": [ratio(fit, "thalach", 140, 150) for fit in fits],
        "age_curve": [G, chi2.sf(G, 2), ratio(curve, "age", 60, 45)],
        "most_influential": [cook.max(), leverage[cook.argmax()], ratio(refit, "chol", 250, 200)],
        "cross_validated": [log_loss(y, light), log_loss(y, heavy), light[0]],
        "brier_scores": [apparent, apparent + np.mean(optimism)],
    }
    assert len(run([cell for cell in parts(5)[1] if cell.is_test], names | answers)) == 5


# A second solution of each function, by another route than the master's.


def quotients(X, y, directions):
    result = []
    for a in directions:
        zeros, ones = X[y == 0] @ a, X[y == 1] @ a
        within = (len(zeros) * zeros.var() + len(ones) * ones.var()) / (len(y) - 2)
        result.append((ones.mean() - zeros.mean()) ** 2 / within)
    return result


def least_error(score, y, prior):
    error = least = 1 - prior
    for value in sorted(set(score)):
        events = y[score == value]
        error += prior * sum(events) / sum(y) - (1 - prior) * sum(1 - events) / sum(1 - y)
        least = min(least, error)
    return float(least)


def line_error(w, c, means, covs, prior):
    zero, one = (norm(w @ m, np.sqrt(w @ cov @ w)) for m, cov in zip(means, covs, strict=True))
    return (1 - prior) * zero.sf(c) + prior * one.cdf(c)


def add_row(sizes, means, scatter, x, j):
    old = means[j].copy()
    means[j] = (sizes[j] * old + x) / (sizes[j] + 1)  # in place, which must do the checks no harm
    scatter += np.outer(x - old, x - means[j])
    sizes[j] += 1
    return [means, scatter]


def average_risks(beta, X, j):
    risks = []
    for level in 0, 1:
        X[:, j] = level
        risks.append(np.mean(1 / (1 + np.exp(-X @ beta))))
    return np.array(risks)


def grouped_deviance(p, events, trials):
    return 2 * sum(binom.logpmf(events, trials, events / trials) - binom.logpmf(events, trials, p))


def subspace_test(X, y, B):
    def fit(basis):
        Z = X @ basis
        beta = basis @ root(lambda b: Z.T @ (y - expit(Z @ b)), np.zeros(Z.shape[1])).x
        return beta, -2 * np.log(expit((2 * y - 1) * (X @ beta))).sum()

    (beta, smaller), (_, larger) = fit(B), fit(np.eye(len(B)))
    return list(beta), smaller - larger, chi2.sf(smaller - larger, len(B) - len(B.T))


def log_odds_terms(means, covs, prior):
    b0, b, A = np.log(prior / (1 - prior)), 0, 0
    for sign, mean, cov in zip((-1, 1), means, covs, strict=True):
        b0 -= sign * (mean @ np.linalg.solve(cov, mean) + np.linalg.slogdet(cov)[1]) / 2
        b = b + sign * np.linalg.solve(cov, mean)
        A = A - sign * np.linalg.inv(cov) / 2
    return b0, b, A


def partial_auc(y, score, limit):
    events, others = score[y == 1], score[y == 0]
    area = 0
    for value in set(others):
        start, width = np.mean(others > value), np.mean(others == value)
        part = min(max(limit - start, 0), width)
        area += part * (np.mean(events > value) + np.mean(events == value) * part / width / 2)
    return area


def auc_from_folds(y, score, fold):
    total = 0
    for f in range(max(fold) + 1):
        events, others = (score[(fold == f) & (y == j)] for j in (1, 0))
        total += mannwhitneyu(events, others).statistic / len(events) / len(others)
    return total / (max(fold) + 1)


def thrifty_panel(panels, aucs, prices, budget, slack):
    offers = [(sum(prices[panel]), -aucs[i], i) for i, panel in enumerate(panels)]
    offers = [offer for offer in offers if offer[0] <= budget]
    best = min(offer[1] for offer in offers)
    return min(offer for offer in offers if offer[1] - best <= slack)[2]


def vote_report(y, r):
    g, ties, wrong = r.shape[1], [], []
    for own, table in zip(y, r, strict=True):
        ranked = sorted((sum(row > 0.5), sum(row), c) for c, row in enumerate(table))
        ties.append(ranked[-1][0] == ranked[-2][0])
        wrong.append(ranked[-1][2] != own)
    by_pair = np.zeros((g, g))
    for a, b in itertools.permutations(range(g), 2):
        by_pair[a, b] = np.mean(np.append(r[y == a, a, b], r[y == b, b, a]) > 0.5)
    return sum(ties) / len(y), [np.mean(np.array(wrong)[y == c]) for c in range(g)], by_pair


def detectable_ratio(n, rate, power, alpha, r_squared):
    def power_at(ratio):
        shift = np.log(ratio) * np.sqrt(n * rate * (1 - rate) * (1 - r_squared))
        return ndtr(shift - norm.isf(alpha / 2))

    return brentq(lambda ratio: power_at(ratio) - power, 1, 50)


def validation_size(auc, prevalence, auc_width, ratio_width):
    z = norm.ppf(0.975)  # no size may hang on the rounding of 1.96
    for n in itertools.count(2):
        bracket = 1 + (n / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        se = (auc * (1 - auc) * bracket / (n**2 * prevalence * (1 - prevalence))) ** 0.5
        reach = z * ((1 - prevalence) / (n * prevalence)) ** 0.5
        if 2 * z * se <= auc_width and np.exp(reach) - np.exp(-reach) <= ratio_width:
            return n


def size_reached(sizes, values, epsilon):
    under = np.maximum.accumulate(values[::-1])[::-1] < epsilon
    return int(sizes[under][0]) if under.any() else None


def row_divergence(mode, H0, x, y):
    eta = 1 / (1 + np.exp(-mode @ x))
    H1 = H0 + eta * (1 - eta) * x[:, None] * x
    ratios = np.linalg.eigvals(H1 @ np.linalg.inv(H0)).real
    shape, reach = np.sum(ratios - 1 - np.log(ratios)), x @ np.linalg.inv(H1) @ x
    return [(shape + squared * reach) / 2 for squared in ((y - eta) ** 2, eta * (1 - eta))]


def benefit_and_gain(y, risk, c):
    def benefit(treated):
        return (sum(y[treated]) - sum(1 - y[treated]) * c / (1 - c)) / len(y)

    return [benefit(risk > c), benefit(risk > c) - max(benefit(risk > -1), benefit(risk > 2))]


def spline_basis(x, knots):
    def c(value, knot):
        if value > knots[-1]:  # the difference of two cubes, divided out
            a, b = value - knot, value - knots[-1]
            return a * a + a * b + b * b
        return max(value - knot, 0) ** 3 / (knots[-1] - knot)

    return [[value] + [c(value, t) - c(value, knots[-2]) for t in knots[:-2]] for value in x]


def group_influence(X, y, beta, left_out):
    p = expit(X @ beta)
    rows, inverse = X[left_out], np.linalg.inv(X.T @ np.diag(p * (1 - p)) @ X)
    hat = np.diag((p * (1 - p))[left_out]) @ rows @ inverse @ rows.T
    step = -inverse @ rows.T @ np.linalg.solve(np.eye(len(rows)) - hat, (y - p)[left_out])
    return list(step), step @ np.linalg.solve(inverse, step) / X.shape[1]


def ridge_fit(X, y, penalty):
    weights = np.append(0, np.full(X.shape[1] - 1, penalty))
    beta = root(lambda b: X.T @ (y - expit(X @ b)) - weights * b, np.zeros(X.shape[1])).x
    v = expit(X @ beta) * expit(-X @ beta)
    stacked = np.vstack([np.sqrt(v)[:, None] * X, np.diag(np.sqrt(weights))])
    return beta, np.sum(np.linalg.qr(stacked)[0][: len(y)] ** 2)


@each_assignment
def test_a_second_solution_of_each_function_gets_its_points_without_an_id(number, grade):
    imports = """
        import itertools
        from scipy.optimize import brentq, root
        from scipy.special import expit, ndtr
        from scipy.stats import binom, chi2, mannwhitneyu, norm
    """
    answers = {
        f"{name}-answer": textwrap.dedent(imports) + inspect.getsource(globals()[name])
        for name in function_names(number)
    }
    result = grade(number, answers)
    reasons = {c.grade_id: result.marks[c.grade_id].reason for c in parts(number)[0] if c.is_test}
    assert not any(reasons.values()), reasons
    assert score(result) == 45
