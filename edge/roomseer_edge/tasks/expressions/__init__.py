"""Facial expressions: landmarks -> motion units and appearance -> a class for each track."""
