from .answer import Answer as Answer
from .assurance import smallest_n as smallest_n
from .auditing import all_methods as all_methods
from .auditing import audit as audit
from .formulas import demidenko_wald as demidenko_wald
from .formulas import demidenko_wald_power as demidenko_wald_power
from .formulas import events_per_variable as events_per_variable
from .formulas import hsieh_binary as hsieh_binary
from .formulas import hsieh_continuous as hsieh_continuous
from .formulas import mean_confidence_interval as mean_confidence_interval
from .formulas import one_proportion_score_test as one_proportion_score_test
from .pilot import fit_population as fit_population
from .pilot_groups import fit_groups as fit_groups
from .posterior import laplace_posterior as laplace_posterior
from .power import added_feature as added_feature
from .power import likelihood_ratio as likelihood_ratio
from .power import likelihood_ratio_power as likelihood_ratio_power
from .prediction import riley as riley
from .prediction import validation_auc_precision as validation_auc_precision
from .prediction import (
    validation_calibration_slope_precision as validation_calibration_slope_precision,
)
from .prediction import (
    validation_observed_expected_precision as validation_observed_expected_precision,
)
from .resampling import auc_ratio as auc_ratio
from .resampling import divergence as divergence
from .resampling import parameter_distance as parameter_distance
from .studies import SearchAndVote as SearchAndVote
from .studies import simulate_studies as simulate_studies
