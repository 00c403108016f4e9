"""The `pto` dialect: PTO's tile and communication instructions, in PTOAS's spelling."""
