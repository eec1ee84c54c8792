"""The people who sign in to a console: merchants' staff, and operators."""
