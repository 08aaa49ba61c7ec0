"""Owns the boards, history and jobs, and serves many clients at once."""
