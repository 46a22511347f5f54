"""The paper's experiments, and a page with its figures beside ours."""
