'use strict';

const DAY_MS = 24 * 60 * 60 * 1000;

/** YYYY-MM-DD. */
function dayOf(instant) {
  return instant.toISOString().slice(0, 10);
}

function hourOf(instant, timeZone) {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, hour: 'numeric', hourCycle: 'h23' });
  return Number(format.format(instant));
}

function nextDay(day) {
  return dayOf(new Date(Date.parse(day) + DAY_MS));
}

function isWorkingDay(day, warehouse) {
  return !warehouse.closedOn.includes(new Date(day).getUTCDay()) && !warehouse.holidays.includes(day.slice(5));
}

module.exports = { dayOf, hourOf, isWorkingDay, nextDay };
