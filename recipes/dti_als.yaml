# Tract means from Sarica et al. (2017), "The corticospinal tract profile in amyotrophic lateral sclerosis".
name: dti-als
kind: linear_svm
purpose: Shows the small-sample method on public diffusion MRI, by telling people with ALS from controls
population: 24 people with amyotrophic lateral sclerosis and 24 controls, from one study
research_only: true
limitations:
  - It concerns a neurological disease, not child protection, and exists to test the method. It is no diagnostic test.
  - Half of the sample are cases by design, so a probability needs the real prevalence as `base_rate`.

outcome: {column: diagnosis, positive: ALS}
id: subject_id
subgroups: [sex]
covariates: [age, sex]
cutoff: 0.5

# A tract that could not be traced has no values.
features:
  "fa_*": {type: number, optional: true, min: 0, max: 1, theme: Fractional anisotropy}
  "md_*": {type: number, optional: true, theme: Mean diffusivity}
  "rd_*": {type: number, optional: true, theme: Radial diffusivity}
  "ad_*": {type: number, optional: true, theme: Axial diffusivity}
