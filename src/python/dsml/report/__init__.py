"""dsml-report: a page of figures and findings about runs."""
