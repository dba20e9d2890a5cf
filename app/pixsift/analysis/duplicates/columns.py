from pixsift.analysis.corpus import required

__all__ = ["required"]
