"""Which samples of a read are new, and when they were taken. No I/O, and no clock of its own.

Host times here are seconds on the steady clock, so setting the wall clock disturbs nothing.
"""
