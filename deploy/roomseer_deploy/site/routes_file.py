"""Where a site says who is notified. Both files hold secrets, and lie where the dashboard's unit can read."""

ROUTES_FILE = "dashboard/routes.toml"
WEBHOOK_FILE = "dashboard/webhook"
BLANK_ROUTES = """\
# Who is told of alerts and faults. The URLs are secrets, so only you may read this file.
# A running dashboard follows it. `roomseer test-alert` tries every route.
#
# [[routes]]
# name = "security"
# url = "mailtos://USER:PASSWORD@example.com?smtp=mail.example.com&to=security@example.com"
# rooms = ["lab-*", "Reception"]
# rules = ["glass_break", "alarm"]
# hours = "outside mon-fri 07:00-18:00"
"""
