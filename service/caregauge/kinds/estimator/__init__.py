"""A scikit-learn classifier or pipeline that was fitted elsewhere."""
