"""From poses to the measures of "Computer Vision and Human Behaviour, Emotion and Cognition
Detection: A Use Case on Student Engagement"."""
