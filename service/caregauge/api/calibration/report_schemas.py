"""The validation report, as openapi.yaml describes it. docs/methods/statistics.md defines every figure."""

from marshmallow import Schema, fields, validate

from caregauge.wording import about


def _statistic(description: str | None = None, *, required: bool = False) -> fields.Nested:
    return fields.Nested(StatisticSchema, required=required, metadata=about(description))


def _count(description: str | None = None, *, required: bool = True) -> fields.Integer:
    return fields.Integer(required=required, strict=True, metadata=about(description))


def _number(description: str | None = None, *, nullable: bool = False) -> fields.Float:
    return fields.Float(required=True, allow_none=nullable, metadata=about(description))


def _list_of(schema: type[Schema], description: str | None = None) -> fields.List:
    return fields.List(fields.Nested(schema), metadata=about(description))


def _withheld_cutoffs() -> fields.List:
    return fields.List(fields.Float(), metadata=about("Cutoffs left out because they would set apart a few people."))


def _class_name() -> fields.String:
    return fields.String(required=True, data_key="class", attribute="class")


class StatisticSchema(Schema):
    """A value, with its 95% interval where it has one, or a null value and the reason."""

    value = _number(nullable=True)
    low = fields.Float(allow_none=True)
    high = fields.Float(allow_none=True)
    se = fields.Float(metadata=about("Standard error."))
    reason = fields.String(metadata=about("Why the value is null."))
    note = fields.String(metadata=about("What to bear in mind about this value."))


class _ErrorRates(Schema):
    tp = _count("Referred, with the outcome.", required=False)
    fp = _count("Referred, without the outcome.", required=False)
    fn = _count("Not referred, with the outcome.", required=False)
    tn = _count("Not referred, without the outcome.", required=False)
    sensitivity = _statistic()
    specificity = _statistic()
    false_positive_rate = _statistic("1 - specificity.")
    false_negative_rate = _statistic("1 - sensitivity.")
    ppv = _statistic()
    npv = _statistic()
    accuracy = _statistic()
    share_referred = _statistic()


class SubgroupCutoffSchema(_ErrorRates):
    cutoff = _number()


class BestCutoffSchema(StatisticSchema, _ErrorRates):
    """The value is the cutoff."""

    ties = fields.List(fields.Float(), metadata=about("Every cutoff that does equally well, lowest first."))


class BestCutoffsSchema(Schema):
    youden = fields.Nested(BestCutoffSchema, required=True)
    fewest_errors = fields.Nested(BestCutoffSchema, required=True)
    least_cost = fields.Nested(BestCutoffSchema, metadata=about("Present when miss_cost is given."))


class AtPrevalenceSchema(Schema):
    prevalence = _number()
    ppv = _statistic()
    npv = _statistic()
    predictive_summary_index = _statistic()
    number_needed_to_predict = _statistic()


class CutoffSchema(SubgroupCutoffSchema):
    f1 = _statistic()
    mcc = _statistic("Matthews correlation.")
    youden = _statistic()
    balanced_accuracy = _statistic()
    lr_positive = _statistic()
    lr_negative = _statistic()
    diagnostic_odds_ratio = _statistic()
    diagnostic_odds_ratio_half_added = _statistic("With 0.5 added to each cell. Present only when a cell is 0.")
    number_needed_to_detain = _statistic("1 / PPV.")
    number_needed_to_diagnose = _statistic("1 / Youden's index.")
    number_safely_discharged = _statistic("NPV / (1 - NPV).")
    predictive_summary_index = _statistic("PPV + NPV - 1.")
    number_needed_to_predict = _statistic("1 / the predictive summary index.")
    net_benefit = _statistic("Of referring at or above the cutoff, as in the decision curve.")
    at_prevalences = _list_of(AtPrevalenceSchema)


class RocPointSchema(Schema):
    false_positive_rate = _number()
    sensitivity = _number()
    above = _number("Risks above this are referred. Null where everybody is.", nullable=True)


class CalibrationPointSchema(Schema):
    risk = _number()
    observed = _number("The smoothed share with the outcome, not cut to the range 0 to 1.")


class DecisionPointSchema(Schema):
    threshold = _number()
    net_benefit = _number()
    net_benefit_refer_all = _number()
    standardized_net_benefit = _number(nullable=True)
    net_referrals_avoided = _number("Per person, against referring everybody.")


class RiskGroupSchema(Schema):
    up_to = _number("The group holds the risks above the previous group's limit, up to and including this.")
    n = _count()
    events = _count()
    mean_risk = _number()
    observed = _statistic(required=True)


class CertainRisksSchema(Schema):
    """Risks of exactly 0 or 1, which log loss and the logistic statistics leave out."""

    n = _count()
    wrong = _count()


class ComparisonSchema(Schema):
    """The paired DeLong test, on the people who have both scores."""

    n = _count()
    auc = _statistic(required=True)
    auc_b = _statistic(required=True)
    difference = _statistic("auc - auc_b.", required=True)
    z = _statistic(required=True)
    p = _statistic("Two-sided.", required=True)
    brier = _statistic()
    brier_b = _statistic()


class _Headline(Schema):
    n = _count("People.")
    events = _count("People with the outcome. With several classes, each class has its own.", required=False)
    prevalence = _statistic()
    mean_risk = _statistic()
    auc = _statistic("With DeLong's interval. With several classes, the mean of each against the rest.")
    brier = _statistic()
    scaled_brier = _statistic("1 is perfect, and 0 is no better than the base rate.")
    log_loss = _statistic()
    observed_expected = _statistic("Below 1, risks run too high.")
    calibration_intercept = _statistic("With the slope fixed at 1. Below 0, risks run too high.")
    calibration_slope = _statistic("Below 1, risks are too extreme.")
    spiegelhalter_z = _statistic()
    spiegelhalter_p_two_sided = _statistic()
    spiegelhalter_p_upper_tail = _statistic()
    ici = _statistic("Integrated calibration index: the mean distance of the risks from the smoothed curve.")
    withheld_cutoffs = _withheld_cutoffs()


class _OneRisk(_Headline):
    average_precision = _statistic()
    somers_d = _statistic()
    auc_binomial_exact = _statistic("MedCalc's interval, for comparing with papers. It is too narrow for rare events.")
    auc_p_above_half = _statistic("One-sided rank-sum test.")
    roc = _list_of(RocPointSchema)

    nagelkerke_r2 = _statistic()
    nagelkerke_r2_recalibrated = _statistic()
    slope_model_intercept = _statistic("The intercept fitted together with the slope.")
    unreliability_chi2 = _statistic()
    unreliability_p = _statistic()
    certain_risks = fields.Nested(CertainRisksSchema)

    discrimination_slope = _statistic()
    correlation = _statistic()
    outcome_index_variance = _statistic()
    forecast_variance = _statistic()
    minimum_forecast_variance = _statistic()
    excess_forecast_variance = _statistic()
    excess_to_minimum_ratio = _statistic()
    reliability_in_the_large = _statistic()
    twice_covariance = _statistic()

    grouping = fields.String(metadata=about("distinct_risks, or quantiles_G for G groups requested."))
    risk_groups = _list_of(RiskGroupSchema)
    sanders_modified_brier = _statistic()
    sanders_resolution = _statistic()
    murphy_resolution = _statistic()
    reliability_in_the_small = _statistic()
    average_assessment_error = _statistic("The root of reliability-in-the-small.")
    ece = _statistic("Expected calibration error.")
    hosmer_lemeshow_chi2 = _statistic()
    hosmer_lemeshow_p = _statistic("With as many degrees of freedom as groups.")

    smoother = fields.String()
    e50 = _statistic()
    e90 = _statistic()
    emax = _statistic()
    eci = _statistic()
    calibration_curve = _list_of(CalibrationPointSchema)

    cutoff_rule = fields.String(validate=validate.OneOf(["above", "at_or_above"]), metadata=about("Who is referred."))
    cutoffs = _list_of(CutoffSchema)
    best_cutoffs = fields.Nested(BestCutoffsSchema)
    miss_cost = fields.Float(metadata=about("How many false alarms one miss is worth."))
    decision_curve = _list_of(DecisionPointSchema)


class SubgroupClassSchema(Schema):
    class_name = _class_name()
    n = _count()
    events = _count("People of this class.")
    precision = _statistic()
    recall = _statistic()
    f1 = _statistic()
    mean_risk = _statistic()
    observed_expected = _statistic()


class ClassReportSchema(SubgroupClassSchema, _OneRisk):
    """One class against the rest."""


class _Classification(Schema):
    accuracy = _statistic("How often the likeliest class is right.")
    macro_precision = _statistic()
    macro_recall = _statistic()
    macro_f1 = _statistic()
    weighted_precision = _statistic()
    weighted_recall = _statistic()
    weighted_f1 = _statistic()


class BaselineSchema(_Classification):
    """Always answering the commonest class, with the classes' shares as probabilities."""

    class_name = _class_name()
    log_loss = _statistic()
    brier = _statistic()


class SubgroupSchema(_Headline, _Classification):
    column = fields.String(required=True)
    group = fields.String(required=True)
    pooled_groups = _count("How many small groups this one pools.", required=False)
    cutoffs = _list_of(SubgroupCutoffSchema)
    comparison = fields.Nested(ComparisonSchema)
    baseline = fields.Nested(BaselineSchema)
    classes = _list_of(SubgroupClassSchema)


class ReportSchema(_OneRisk, _Classification):
    """With several classes, the figures on one risk are given for each of `classes`."""

    findings = fields.List(fields.String(), required=True, metadata=about("What the figures mean, in plain words."))
    smallest_group = _count("No subgroup or range of risks in the report holds fewer people.")
    comparison = fields.Nested(ComparisonSchema)
    subgroups = _list_of(SubgroupSchema)
    baseline = fields.Nested(BaselineSchema)
    classes = _list_of(ClassReportSchema)
    confusion_matrix = fields.List(
        fields.List(fields.Integer()),
        metadata=about("Rows are outcomes and columns the likeliest class, both in the order of `classes`."),
    )


class SplitsSchema(Schema):
    """How the AUC varied over repeated splits. It narrows no interval."""

    count = _count()
    auc_mean = _number()
    auc_sd = _number()


class ProfileFiguresSchema(_Headline, _Classification):
    profile = fields.Dict(fields.String(), fields.String())
    splits = fields.Nested(SplitsSchema, allow_none=True)
    details = fields.Dict(fields.String(), fields.Raw(allow_none=True), metadata=about("The model kind's own."))
