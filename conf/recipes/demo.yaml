# A simulated course, as `stagewise simulate` writes it. Who will fail or withdraw, as seen after four weeks?
name: demo
simulated: true

people:
  file: students
  key: [course, term, student_id]
  person: student_id
  cohort: [course, term]
  term: term
  joined_at: joined_day
  left_at: left_day

label: {column: result, positive: [Fail, Withdrawn]}
cutoff: 27

logs:
  clicks: {file: clicks, time: day, event: activity, object: item_id, count: clicks}
  work:
    file: submissions
    join: [assessments]
    time: day
    event: type
    object: assessment_id
    values: [mark]
    known_after: 0d
    weight: weight
    due: due_day

audit: [gender]
show: [name]
