"""The counts past which a request is refused as `too_large`."""

MOST_VALUES = 50_000_000  # in one column, counting every cell of its rows
MOST_DIMENSIONS = 200
MOST_CATEGORIES = 1_000_000
MOST_COMPONENTS = 6
MOST_PARAMETERS = 20  # named in a Model, `fixed` or `prior`
MOST_QUANTILES = 100
MOST_GRID_POINTS = 10_001
MOST_FAMILIES = 100
MOST_FEATURES = 1_000
MOST_CLASSES = 1_000
MOST_FIELDS = 100  # in one object, known or not
MOST_ROWS_SKIPPED = 1_000  # named in `skip_rows`
MOST_SAMPLE_SIZES = 50  # in one simulation
MOST_SAMPLE_VALUES = 10_000_000  # in one simulated sample, counting every cell
MOST_REPLICATIONS = 1_000_000_000
MOST_STUDY_ROWS = 10_000
MOST_STUDY_SECONDS = 3_600  # of estimated processor time
MOST_JOBS_LISTED = 100
MOST_GROUPS = 1_000_000
MOST_GROUP_QUANTILES = 3_000_000  # groups × quantiles
MOST_CLASSIFIER_MODELS = 100_000  # classes × features
MOST_CLASSIFIER_NUMBERS = 5_000_000  # classes × the entries of all parameters, such as labels
MOST_PROBABILITIES = 20_000_000  # points × classes
MOST_CLASSIFIED_VALUES = 500_000_000  # classes × the numbers and tokens of all points
MOST_CURVE_WORK = 400_000_000  # densities evaluated for one likelihood curve
MOST_COMPARISON_SECONDS = 20  # after which a comparison skips its remaining families
