"""Drives a mixed fleet through random verbs and faults, and checks the rules that always hold."""
