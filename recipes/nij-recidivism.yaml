# The US National Institute of Justice's Recidivism Forecasting Challenge (2021): people released on parole in Georgia.
name: nij-recidivism
kind: chaid
purpose: Shows the screening-tree method on public police counts, by estimating rearrest within three years
population: Adults released on parole in Georgia, US
research_only: true
limitations:
  - It concerns adults and rearrest, not children's care needs, and exists to test the method.
  - Arrest records reflect policing as well as behaviour. Read the subgroups before anything else.

outcome: {column: recidivism_within_3years, positive: "1"}
id: row_id
include: ["prior_*", age_at_release]
split: {column: training_sample, validation: "0"}
compare: supervision_risk_score_first
subgroups: [sex, race]
cutoff: 0.6

features:
  age_at_release:
    type: ordinal
    levels: [18-22, 23-27, 28-32, 33-37, 38-42, 43-47, 48 or older]
    label: Age at release
