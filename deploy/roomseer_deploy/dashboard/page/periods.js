// The periods that the page offers, as `{ first, last }` in YYYY-MM-DD.

import { daysAfter, today } from "./words.js";

export function periods() {
  const last = today();
  const monthOf = (date) => `${date.slice(0, 8)}01`;
  const endOfLastMonth = daysAfter(monthOf(last), -1);
  const recent = (days) => ({ first: daysAfter(last, 1 - days), last });
  return {
    Today: recent(1),
    "Last 7 days": recent(7),
    "Last 30 days": recent(30),
    "This month": { first: monthOf(last), last },
    "Last month": { first: monthOf(endOfLastMonth), last: endOfLastMonth },
    "Last 365 days": recent(365),
  };
}
