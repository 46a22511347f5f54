"""The paper's Algorithm 2: where to go, and in what order, to learn the colours."""
