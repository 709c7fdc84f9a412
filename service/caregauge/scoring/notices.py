"""What must be said wherever a score is shown."""

NOTICES = {
    "demonstration": "DEMONSTRATION ONLY: trained on synthetic data. This score says nothing about any real person.",
    "research": "RESEARCH ONLY: this model is not approved for decisions about people.",
    "validated": "This score informs a professional's judgement. It is not a decision, nor evidence of what happened.",
}
NOT_EVALUATED = "This version was imported, and has no local validation. Nothing is known about how well it works here."
