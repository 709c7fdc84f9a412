# Reads the CDC's 2019 national Youth Risk Behavior Survey, with answers as text and one column per question.
name: youth-survey
kind: naive_bayes
purpose: Starting probability that a young person has been forced to have sex, for a specialist's assessment
population: US high-school students who answered the 2019 national Youth Risk Behavior Survey
limitations:
  - All answers were given at one sitting, so the model shows association, not later risk, cause or blame.
  - The outcome is self-reported, and the survey's sampling weights are not used.
  - The base rates are those of a school survey, not of referred cases.

outcome: {column: forced_sex, positive: "1"}
profile: sex
id: row_id
# Sexual violence can be the same event as the outcome, and sexual history can include it.
exclude: ["q20_*", "q21_*", "q58_*", "q59_*", "q60_*", "q61_*", "q62_*", "q63_*", "q64_*", "q65_*"]
subgroups: [race_ethnicity]
