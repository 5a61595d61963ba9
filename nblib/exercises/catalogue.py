"""Every exercise, by the name of its function."""

from nblib.exercises import (
    evidence,
    hooks,
    importance,
    learning,
    lens,
    points,
    quality,
    replies,
    selection,
    transformer,
)

_TOPICS = (
    *(replies, transformer, points, lens, importance),
    *(hooks, selection, quality, learning, evidence),
)
EXERCISES = {exercise.name: exercise for topic in _TOPICS for exercise in topic.EXERCISES}
