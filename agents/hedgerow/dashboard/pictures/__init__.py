"""The live pictures."""

from hedgerow.dashboard.pictures.gallery import TITLES, Gallery

__all__ = ["TITLES", "Gallery"]
