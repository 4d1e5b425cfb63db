"""How rooms are used: hourly totals, bookings, and the report on both."""
