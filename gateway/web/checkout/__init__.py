"""The pages on which anyone pays a link, and a guest's own page."""

from gateway.web.checkout import form, guest, qr, results, sign_in

GROUPS = (form.pages, results.pages, qr.pages, sign_in.pages, guest.pages)
