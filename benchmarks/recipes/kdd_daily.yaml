# KDD Cup 2015 as counts per day and event type. Who drops out, as seen after a course's first 30 days?
name: kdd_daily

people:
  file: enrollments
  join: [{file: date, columns: from}]
  key: enrollment_id
  cohort: course_id
  starts_at: from

label: {column: dropout, positive: 1}
cutoff: 29

logs:
  events: {file: daily_counts, time: date, event: event, count: count}
