"""What comes out of a lake: answers to questions, evaluations and exports."""
