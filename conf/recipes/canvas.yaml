# Canvas Data 2, as `dap snapshot` saves it, with a folder for each table.
# Who will be silent for two weeks, as seen after four?
name: canvas
time_zone: UTC                # name your own zone, such as America/Denver

people:
  file: enrollments/*/*
  rename: {value.course_id: course_id, value.user_id: user_id, value.created_at: joined}
  join:
    - file: courses/*/*
      rename: {key.id: course_id, value.enrollment_term_id: term_id}
      join:
        file: enrollment_terms/*/*
        rename: {key.id: term_id, value.start_at: term_start}
        by: term_id
        columns: term_start
      derive: {start: "coalesce(value.start_at, term_start)"}
      where: value.workflow_state in ('available', 'completed')
      by: course_id
      columns: start
  only: {value.type: StudentEnrollment}
  derive:
    left: >-
      case when value.workflow_state in ('deleted', 'inactive', 'rejected') then value.updated_at
      when value.workflow_state = 'completed' then coalesce(value.completed_at, value.updated_at) end
  where: start is not null    # web logs are kept for 30 days, so name the first start that yours cover: start >= '2025-01-01'
  # A student has a row for each section. This keeps nothing else: `last_activity_at` and others tell the future.
  merge: {by: [course_id, user_id, start], earliest: joined, latest: left}
  key: [course_id, user_id]
  person: user_id
  cohort: course_id
  starts_at: start
  joined_at: joined
  left_at: left

label: {inactive_for: 14d}
cutoff: 27

logs:
  requests:
    file: web_logs/*/*
    rename:
      value.course_id: course_id
      value.user_id: user_id
      value.timestamp: time
      value.web_application_controller: controller
      value.web_application_action: action
    extract:
      page: {from: value.url, pattern: '^([^?]*)'}
    # Not staff who act as a student, nor what an open tab or the dashboard asks for by itself.
    where: >-
      user_id is not null and course_id is not null and value.real_user_id is null
      and coalesce(action, '') not in ('ping', 'activity_stream_summary')
    time: time
    event: [controller, action]
    object: page
  work:
    file: submissions/*/*
    rename:
      value.course_id: course_id
      value.user_id: user_id
      value.assignment_id: assignment_id
      value.submitted_at: time
      value.graded_at: graded
    join:
      file: assignments/*/*
      rename: {key.id: assignment_id, value.context_id: course_id, value.due_at: due, value.points_possible: points}
      where: value.workflow_state = 'published'
      by: assignment_id
      columns: [due, points]
    derive: {mark: "100 * value.score / nullif(points, 0)"}
    where: time is not null   # deleted rows stay: Canvas deletes the work of whoever drops the course later
    time: time
    object: assignment_id
    values: mark
    known_at: graded          # a new grade replaces the old one, and moves this time
    weight: points
    due: due

columns: {value.start_at: date, value.completed_at: date}     # a whole export may have none
