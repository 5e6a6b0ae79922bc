"""Studies of clustered and survey data. Those that name lme4 or survey need these R packages."""

from validation.groups import real, simulated, speed
from validation.study import arguments

STUDIES = simulated.STUDIES | real.STUDIES | speed.STUDIES

if __name__ == "__main__":
    options = arguments(__doc__, STUDIES, 100).parse_args()
    seeds = range(options.first_seed, options.first_seed + options.replications)
    for name in options.cases or STUDIES:
        STUDIES[name](name, seeds, options.jobs)
