# ProPublica's two-year recidivism table (Angwin, Larson, Mattu and Kirchner, 2016).
name: compas
kind: chaid
purpose: Shows the screening-tree method on public court counts, by estimating a new charge within two years
population: Defendants screened in Broward County, Florida, US
research_only: true
limitations:
  - It concerns adults and new charges, not children's care needs, and exists to test the method.
  - Charges reflect policing as well as behaviour. Read the subgroups before anything else.

outcome: {column: two_year_recid, positive: "1"}
id: row_id
include: [age, "juv_*", priors_count, c_charge_degree]
compare: decile_score
subgroups: [sex, race, age_cat]
cutoff: 0.5

features:
  age: {type: number, label: Age}
  priors_count: {type: count, label: Prior charges}
