"""Lines 1 to 5 of the paper's Algorithm 2: training the planner on the robot's own runs."""
