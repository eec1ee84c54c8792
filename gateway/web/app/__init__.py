"""The payer app: an installable web app on the public payer API."""
